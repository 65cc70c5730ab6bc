package server

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"chiphours/internal/fleet/placement"
	"chiphours/internal/fleet/review"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
)

const eventsType = "application/jsonl"

func init() {
	// A parameter that fails its schema is a bad request like any other.
	newError := huma.NewError
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		if status == http.StatusUnprocessableEntity {
			status = http.StatusBadRequest
		}
		return newError(status, message, errs...)
	}
}

// breakdown describes report.Breakdown, which is an array in Go but an object in JSON.
type breakdown struct{}

func (breakdown) Schema(huma.Registry) *huma.Schema {
	s := &huma.Schema{Type: huma.TypeObject, Nullable: true, Properties: map[string]*huma.Schema{}}
	for c := range ledger.CategoryCount {
		s.Properties[c.String()], s.Required = &huma.Schema{Type: huma.TypeNumber}, append(s.Required, c.String())
	}
	return s
}

// newAPI serves the description at /api/v1/openapi.json. It adds by hand the
// routes whose bodies are JSON Lines, which plain handlers serve.
func newAPI(routes *http.ServeMux, version string) huma.API {
	config := huma.DefaultConfig("chiphours", version)
	// The framework's own page of docs would load a script from elsewhere.
	config.OpenAPIPath = "/api/v1/openapi"
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token": {Type: "http", Scheme: "bearer", Description: "The read token for GET, the write token for POST, and the admin token for DELETE."},
	}
	config.Security = []map[string][]string{{"token": {}}, {}}
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		if t == reflect.TypeFor[*placement.Summary]() || t == reflect.TypeFor[placement.Summary]() {
			return "PlacementSummary" // that of workers has the same name
		}
		name := huma.DefaultSchemaNamer(t, hint)
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.PkgPath() == reflect.TypeFor[review.Review]().PkgPath() { // a report has a Job and the like too
			return "Fleet" + name
		}
		return name
	})
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[report.Breakdown](), reflect.TypeFor[breakdown]())
	api := humago.New(routes, config)

	text := &huma.Schema{Type: huma.TypeString}
	events := map[string]*huma.MediaType{eventsType: {Schema: text}}
	api.OpenAPI().AddOperation(&huma.Operation{
		OperationID: "ingest", Method: http.MethodPost, Path: "/api/v1/events", Summary: "Store a batch of events",
		Description: "JSON Lines of chiphours events, or of recorder and Orbax entries, plain or with Content-Encoding: gzip. Sending a batch again changes nothing.",
		Parameters:  []*huma.Param{{Name: "job", In: "query", Schema: text, Description: "The job of the entries that name none."}},
		RequestBody: &huma.RequestBody{Required: true, Content: events},
		Responses: map[string]*huma.Response{
			"200": {Description: "The batch is durable."}, "400": {Description: "The line named cannot be read; nothing was stored."},
			"413": {Description: "The batch is too large."}, "503": {Description: "The store is not available; send the batch again."},
		},
	})
	api.OpenAPI().AddOperation(&huma.Operation{
		OperationID: "export", Method: http.MethodGet, Path: "/api/v1/jobs/{job}/events", Summary: "A job's events, in the chiphours event format",
		Parameters: []*huma.Param{{Name: "job", In: "path", Required: true, Schema: text}},
		Responses:  map[string]*huma.Response{"200": {Description: "One event on each line.", Content: events}, "404": {Description: "There is no such job."}},
	})
	api.OpenAPI().AddOperation(&huma.Operation{
		OperationID: "export-readings", Method: http.MethodGet, Path: "/api/v1/readings", Summary: "Workers' snapshots and placement waits, in the chiphours event format",
		Parameters: []*huma.Param{{Name: "job", In: "query", Schema: text, Description: "Only this job's."}},
		Responses:  map[string]*huma.Response{"200": {Description: "One reading on each line.", Content: events}},
	})
	return api
}
