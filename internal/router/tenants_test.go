package router_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"chiphours/internal/router"
	"chiphours/internal/router/slo"
	"chiphours/internal/testenv"
)

// tenants takes pairs of a name, which is also the key, and settings.
func tenants(pairs ...string) string {
	text := "\ntenants:\n"
	for pair := range slices.Chunk(pairs, 2) {
		text += fmt.Sprintf("- {name: %s, key_sha256: %x, %s}\n", pair[0], sha256.Sum256([]byte(pair[0])), pair[1])
	}
	return text
}

func (r *rig) askAs(key string) reply { return r.ask(chat, question, "Authorization", "Bearer "+key) }

func TestTenantsAreKnownByTheirKeysAndHeldToTheirLimits(t *testing.T) {
	const usage = `data: {"choices":[],"usage":{"prompt_tokens":40,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":30}}}` + "\n\n"
	b := newBackend(t, func(w http.ResponseWriter, _ *http.Request) { send(w, token+usage+done) })
	r := start(t, listing(b)+tenants("search", "requests_per_minute: 2", "chat", "tokens_per_minute: 30"), func(o *router.Options) { o.StatusKey = "ops" })
	r.expect(r.askAs("stranger"), 401, "invalid_api_key")
	r.expect(r.ask(chat, question), 401, "invalid_api_key")
	r.expect(r.askAs("search"), 200, "[DONE]")
	r.expect(r.askAs("search"), 200, "[DONE]")
	over := r.askAs("search")
	r.expect(over, 429, "search is at its limit of 2 requests a minute")
	r.expect(r.ask(chat, question, "X-Api-Key", "chat"), 200, "[DONE]")
	if header := b.header.Load().(http.Header); header.Get("X-Api-Key") != "" || over.Header.Get("Retry-After") == "" {
		t.Errorf("the replica got %v, and the client %v", header, over.Header)
	}
	testenv.Eventually(t, "the answer is counted", func() bool { return r.Status().Requests == 3 })
	r.expect(r.askAs("chat"), 429, "30 tokens a minute")

	r.expect(r.ask("/status", "", "Authorization", "Bearer search"), 401, "invalid_api_key")
	r.expect(r.ask("/", "", "Authorization", "Bearer ops"), 200, "had 75.0% of the prompts")
	r.expect(r.ask("/metrics", "", "Authorization", "Bearer ops"), 200, `tenant_prompt_tokens_total{tenant="search",model="m",cache="hit"} 60`)

	r.settings.Store(new(listing(b)))
	testenv.Eventually(t, "the tenants are gone", func() bool { return len(r.Status().Tenants) == 0 })
	r.expect(r.askAs("search"), 401, "invalid_api_key")
	r.expect(r.ask(chat, question), 401, "invalid_api_key")

	var tally slo.Tally
	for _, e := range r.entries() {
		tally.Add(&e)
		if (e.Host == "") != (e.Replica == "") {
			t.Errorf("the replica %q is on the host %q", e.Replica, e.Host)
		}
	}
	search := tally.Report().Tenants[1]
	if search.Name != "search" || search.Requests != 2 || search.Rejected != 1 || search.PromptTokens != 80 || *search.CachedTokens != 60 {
		t.Errorf("got %+v", search)
	}
}

func TestUnderSaturationTheHigherPriorityGoesFirstAndNoTenantIsStarved(t *testing.T) {
	finish, arrivals := make(chan struct{}), make(chan string, 100)
	b := newBackend(t, func(w http.ResponseWriter, request *http.Request) {
		arrivals <- request.Header.Get("X-Request-Id")
		<-finish
		answer(w, request)
	})
	r := start(t, "backends: [{url: '"+b.URL+"', max_in_flight: 1}]"+tenants("batch", "", "other", "", "urgent", "priority: 1"))
	var clients sync.WaitGroup
	for i, name := range strings.Fields("batch batch batch batch other other urgent") {
		clients.Go(func() { r.expect(r.ask(chat, question, "X-Api-Key", name, "X-Request-Id", name), 200, "[DONE]") })
		testenv.Eventually(t, "it has joined", func() bool {
			joined := 0
			for _, tenant := range r.Status().Tenants {
				joined += tenant.Queued
			}
			return joined == i && len(arrivals) == 1
		})
	}
	close(finish)
	clients.Wait()
	close(arrivals)
	var order []string
	for name := range arrivals {
		order = append(order, name)
	}
	if got := strings.Join(order, " "); got != "batch urgent other batch other batch batch" {
		t.Error(got)
	}
}

func TestARequestThatWouldMissItsSLOInTheQueueIsShed(t *testing.T) {
	finish := make(chan struct{})
	b := newBackend(t, func(w http.ResponseWriter, request *http.Request) {
		<-finish
		answer(w, request)
	})
	r := start(t, "backends: [{url: '"+b.URL+"', max_in_flight: 1}]\nslo: ttft=20ms\nshed: true"+tenants("a", ""))
	var first sync.WaitGroup
	first.Go(func() { r.askAs("a") })
	testenv.Eventually(t, "the first runs", func() bool { return b.requests.Load() == 1 })
	r.expect(r.askAs("a"), 429, "queue_timeout")
	close(finish)
	first.Wait()
	if e := r.entries()[0]; e.Outcome != slo.Shed || e.QueueMS < 20 || e.SLO != "ttft=20ms" {
		t.Errorf("got %+v", e)
	}
}

func TestRequestIDsAndTracesAreCarried(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	b := newBackend(t, answer)
	r := start(t, listing(b))
	var ids []string
	for _, given := range []string{"mine-1", "", strings.Repeat("x", 200)} {
		id := r.ask(chat, question, "X-Request-Id", given, "Traceparent", "00-"+trace+"-00f067aa0ba902b7-01").Header.Get("X-Request-Id")
		header := b.header.Load().(http.Header)
		if id != header.Get("X-Request-Id") || id != "mine-1" && len(id) != 32 || !strings.Contains(header.Get("Traceparent"), trace) {
			t.Errorf("the client got %q, and the replica %v", id, header)
		}
		ids = append(ids, id)
	}
	for _, e := range r.entries() {
		if !slices.Contains(ids, e.RequestID) || e.TraceID != trace || ids[0] != "mine-1" || ids[1] == ids[2] {
			t.Errorf("got %+v of %v", e, ids)
		}
	}
}

func TestAStoredResponseIsOnlyItsTenantsThroughAnyRouter(t *testing.T) {
	const engines = "resp_0123456789abcdef"
	b := newBackend(t, func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if text := request.URL.Path + string(body); strings.Contains(text, "resp_") && !strings.Contains(text, engines) {
			http.NotFound(w, request)
			return
		}
		fmt.Fprintf(w, `{"id": %q}`, engines)
	})
	settings := listing(b) + tenants("search", "", "chat", "")
	withKey := func(o *router.Options) { o.Keys = []string{"shared"} }
	first := start(t, settings, withKey)
	id := strings.Split(first.ask("/v1/responses", "{}", "X-Api-Key", "search").text, `"`)[3]
	if strings.Contains(id, engines[5:]) {
		t.Fatalf("the tenant was given the engine's id, in %s", id)
	}
	requests := func(id string) map[string]string {
		return map[string]string{
			"/v1/responses": `{"previous_response_id": "` + id + `"}`, "/v1/responses/" + id: "",
			"DELETE /v1/responses/" + id: "", "POST /v1/responses/" + id + "/cancel": "",
			"/v1/responses/" + id + "/input_items": "",
		}
	}
	for _, r := range []*rig{first, start(t, settings, withKey)} {
		for path, body := range requests(id) {
			r.expect(r.ask(path, body, "X-Api-Key", "search"), 200, id)
			r.expect(r.ask(path, body, "X-Api-Key", "chat"), 404, "not_found")
			r.expect(r.ask(path, body, "X-Api-Key", "shared"), 404, "not_found")
		}
		for path, body := range requests(engines) {
			r.expect(r.ask(path, body, "X-Api-Key", "chat"), 404, "not_found")
		}
	}

	digests := fmt.Sprintf("[%x, %x]", sha256.Sum256([]byte("new")), sha256.Sum256([]byte("search")))
	replacing := start(t, listing(b)+"\ntenants:\n- {name: search, key_sha256: "+digests+"}\n")
	replacing.expect(replacing.ask("/v1/responses/"+id, "", "X-Api-Key", "new"), 200, "resp_")
}

func TestTenantsShareNoPrefixCacheUnlessTheyChooseTo(t *testing.T) {
	settings := tenants("a", "", "b", "", "open", "shares_cache: true")
	sent := func(engine, key, body string) (fields map[string]any) {
		b := newBackend(t, answer).listing(`{"id": "m", "owned_by": "` + engine + `"}`)
		r := start(t, listing(b)+settings)
		r.expect(r.ask(chat, body, "Authorization", "Bearer "+key), 200, "[DONE]")
		got := b.body.Load().(string)
		testenv.Must(t, json.Unmarshal([]byte(got), &fields))
		if strings.Count(got, "cache_salt") > 1 {
			t.Errorf("the replica got %s", got)
		}
		return fields
	}
	with := func(field string) string { return "{" + field + "," + question[1:] }
	own := sent("vllm", "a", question)["cache_salt"]
	for _, body := range []string{question, " { } ", with(`"cache_salt": null`), with(`"user": "` + strings.Repeat("x", 100<<10) + `"`)} {
		if got := sent("sglang", "a", body)["cache_salt"]; got != own || got == nil {
			t.Errorf("another router salts %.40s with %v, not %v", body, got, own)
		}
	}
	seen := map[any]bool{own: true, nil: true, "s": true}
	for _, ask := range [][2]string{
		{"b", question}, {"a", with(`"cache_salt": "s"`)}, {"b", with(`"cache_salt": "s"`)}, {"a", with(`"cache_salt": ["s"]`)},
		{"b", with(fmt.Sprintf(`"cache_salt": %q`, own))},
	} {
		salt := sent("vllm", ask[0], ask[1])["cache_salt"]
		if seen[salt] {
			t.Errorf("%q has the salt %v, which is not its own", ask, salt)
		}
		seen[salt] = true
	}
	for engine, key := range map[string]string{"vllm": "open", "another": "a"} {
		if fields := sent(engine, key, question); len(fields) != 3 {
			t.Errorf("%s got %v from %s", engine, fields, key)
		}
	}
}
