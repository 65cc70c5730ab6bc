package engine

import (
	"cmp"
	"encoding/json"
	"io"
)

// Model is one that an engine lists.
type Model struct {
	// Card is what the engine says of it.
	Card json.RawMessage
	// ContextLimit is in tokens; zero if it is not given.
	ContextLimit int
	// IsAdapter says that it is a LoRA adapter, and IsAlias that the Card has another id.
	IsAdapter, IsAlias bool
	// AnswersToAnyName says that the engine does not look at the model of a request.
	AnswersToAnyName bool
	// TakesSalt says that the engine knows a request's cache_salt.
	TakesSalt bool
}

// ParseModels reads the answer of /v1/models, and returns the models by name. It passes over a card with no id.
func ParseModels(r io.Reader) (map[string]Model, error) {
	var list struct{ Data []json.RawMessage }
	if err := json.NewDecoder(r).Decode(&list); err != nil {
		return nil, err
	}
	models := map[string]Model{}
	for _, text := range list.Data {
		var card struct {
			ID, Parent  string
			MaxModelLen int    `json:"max_model_len"`
			OwnedBy     string `json:"owned_by"`
			// The rest are llama.cpp's. It gives a status only when it chooses among several models itself.
			Aliases []string
			Status  any
			Meta    struct {
				Context int `json:"n_ctx"`
			}
		}
		_ = json.Unmarshal(text, &card) // a member of another type is left empty
		if card.ID == "" {
			continue
		}
		model := Model{
			Card:             text,
			ContextLimit:     max(cmp.Or(card.MaxModelLen, card.Meta.Context), 0),
			IsAdapter:        card.Parent != "",
			AnswersToAnyName: card.OwnedBy == "llamacpp" && card.Status == nil && len(list.Data) == 1,
			TakesSalt:        card.OwnedBy == "vllm" || card.OwnedBy == "sglang",
		}
		models[card.ID] = model
		model.IsAlias = true
		for _, alias := range card.Aliases {
			if _, isTaken := models[alias]; !isTaken && alias != "" {
				models[alias] = model
			}
		}
	}
	return models, nil
}
