package router

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"chiphours/internal/router/wire"
)

// models returns each model that a replica which is up serves, as the first of them lists it, and its aliases.
func (p *pool) models() map[string]any {
	p.Lock()
	defer p.Unlock()
	p.ensureGroups()
	plainCard := func(id string) any {
		return map[string]any{"id": id, "object": "model", "created": p.began.Unix(), "owned_by": "chiphours"}
	}
	models := map[string]any{}
	for _, r := range slices.Backward(p.sorted()) {
		for _, id := range r.Models {
			if listed := r.listed[id]; r.isUp() && listed.Card != nil && !listed.IsAlias {
				models[id] = listed.Card
			} else if r.isUp() && models[id] == nil {
				models[id] = plainCard(id)
			}
		}
	}
	for alias, model := range p.aliases {
		if g, _ := p.groupOf(model); alias != "" && slices.ContainsFunc(g.members, (*replica).isUp) {
			models[alias] = plainCard(alias)
		}
	}
	return models
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

func (r *Router) listModels(w http.ResponseWriter, _ *http.Request) {
	models := r.pool.models()
	list := []any{}
	for _, id := range slices.Sorted(maps.Keys(models)) {
		list = append(list, models[id])
	}
	writeJSON(w, map[string]any{"object": "list", "data": list})
}

func (r *Router) getModel(w http.ResponseWriter, request *http.Request) {
	if model := r.pool.models()[request.PathValue("model")]; model != nil {
		writeJSON(w, model)
		return
	}
	(&wire.Error{Status: http.StatusNotFound, Code: "model_not_found", Message: "no replica serves that model"}).Write(w)
}
