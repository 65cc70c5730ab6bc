package cli_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/fleet/placement"
	"chiphours/internal/monitoring"
	"chiphours/internal/report"
	"chiphours/internal/report/compare"
	"chiphours/internal/router/replay"
	"chiphours/internal/router/slo"
	"chiphours/internal/router/status"
	"chiphours/internal/server/store/sqlite"
	"chiphours/internal/testenv"
	"chiphours/internal/workers"
)

// released holds what the first release wrote. Its files are never changed.
const released = "testdata/released/0.1.0/"

// requireWhole checks that a server has all that was stored, and can store more.
func requireWhole(t *testing.T, server *liveServer) {
	t.Helper()
	var exported []job
	for _, name := range []string{"every-field", "mlp-demo", "placement"} {
		for line := range strings.Lines(server.get("/api/v1/jobs/" + name + "/events")) {
			exported = append(exported, parseJSON(t, line))
		}
	}
	for line := range strings.Lines(read(t, released+"events.jsonl")) {
		stored := parseJSON(t, line)
		// A later release may add fields.
		if !slices.ContainsFunc(exported, func(now job) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Keys(stored)), func(field string) bool { return !reflect.DeepEqual(stored[field], now[field]) })
		}) {
			t.Fatalf("this was lost: %s", line)
		}
	}
	if status := server.post(steady("mlp-demo", 1, 0, 1) + steady("new", 1, 0, 1)); status != http.StatusOK {
		t.Error(status)
	}
}

func TestReleasedFilesOpenWhole(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		requireWhole(t, newServer(t, "--data", folder(t, map[string]string{sqlite.FileName: read(t, released+"store.sqlite")})).start())
	})
	t.Run("events", func(t *testing.T) {
		server := newServer(t).start()
		server.post(read(t, released+"events.jsonl"))
		requireWhole(t, server)
		reportJob(t, released+"events.jsonl", "--job", "mlp-demo").require(t, figures{"productive_steps": 300, "disruptions": 2, "warnings.0": "(no such item)"})
	})
	t.Run("logs", func(t *testing.T) {
		reportJob(t, released+"run.log").require(t, figures{"job": "released", "attempts.0.cause": "error", "accelerators": 8, "productive_steps": 30})
		asJSON(t, "slo", released+"access.jsonl").require(t, figures{"total.requests": 1, "total.rejected": 1, "total.failed": 1})
	})
}

// jsonFields lists the path and kind of every field below a type.
func jsonFields(path string, t reflect.Type) (fields []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() == "time" {
		return []string{path + " " + strings.TrimRight(t.Kind().String(), "0123456789")}
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous {
			fields = append(fields, jsonFields(path, field.Type)...)
		} else if name != "" && name != "-" {
			fields = append(fields, jsonFields(path+"."+name, field.Type)...)
		}
	}
	return fields
}

func commands(t *testing.T) (names []string) {
	for _, m := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(succeed(t, "--help"), -1) {
		if m[1] != "completion" && m[1] != "help" {
			names = append(names, m[1])
		}
	}
	return names
}

func publicInterface(t *testing.T) (lines []string) {
	for _, command := range commands(t) {
		for _, flag := range regexp.MustCompile(`(?m)^ +((-\w, )?--[a-z-]+)`).FindAllStringSubmatch(succeed(t, command, "--help"), -1) {
			lines = append(lines, "flag "+command+" "+flag[1])
		}
	}
	for name, value := range map[string]any{
		"compare": compare.Result{},
		"report":  report.Report{}, "workers": workers.Summary{}, "placement": placement.Summary{}, "slo": slo.Report{}, "replay": replay.Report{}, "access-log": slo.Entry{}, "status": status.Status{},
	} {
		lines = append(lines, jsonFields("json "+name, reflect.TypeOf(value))...)
	}
	for category := range reportJob(t, example)["seconds"].(map[string]any) {
		lines = append(lines, "category "+category)
	}
	for _, s := range workers.Statistics {
		lines = append(lines, "statistic "+s.Name)
	}
	for _, m := range monitoring.Catalogue() {
		lines = append(lines, fmt.Sprint("metric ", m.Name, " ", m.Type, " ", m.Labels))
	}
	server, router := newServer(t).start(), newRouter(t, "--backend", replica(t, func() {})).start()
	for path, methods := range parseJSON(t, server.get("/api/v1/openapi.json"))["paths"].(map[string]any) {
		for method, operation := range methods.(map[string]any) {
			route := "route serve " + strings.ToUpper(method) + " " + path
			parameters, _ := operation.(map[string]any)["parameters"].([]any)
			lines = append(lines, route)
			for _, parameter := range parameters {
				lines = append(lines, fmt.Sprint(route, " ", parameter.(map[string]any)["name"]))
			}
		}
	}
	server.post(steady("a", 1, 0, 1))
	for program, routes := range map[*liveServer]string{
		server: "GET /,GET /jobs/a,GET /jobs/a/workers,GET /workers,GET /placement,GET /healthz,GET /readyz,GET /metrics",
		router: "GET /,GET /status,GET /healthz,GET /readyz,GET /metrics,GET /v1/models,POST /v1/chat/completions,POST /v1/completions,POST /v1/embeddings,POST /v1/responses,POST /v1/messages",
	} {
		for route := range strings.SplitSeq(routes, ",") {
			method, path, _ := strings.Cut(route, " ")
			if status, _ := call(t.Context(), method, program.url+path, `{"model": "m"}`); status == http.StatusOK {
				lines = append(lines, "route "+program.args[0]+" "+route)
			}
		}
	}
	return lines
}

// With -update it adds what is new, and never takes anything out.
func TestTheInterfaceOnlyGrows(t *testing.T) {
	const path = "testdata/released/interface.txt"
	promised, present := strings.FieldsFunc(read(t, path), func(r rune) bool { return r == '\n' }), publicInterface(t)
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, present))))
	if *update {
		testenv.Must(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600))
	}
	for _, line := range all {
		if !slices.Contains(present, line) {
			t.Errorf("this was promised, and is gone: %s", line)
		} else if !slices.Contains(promised, line) && !*update {
			t.Errorf("this is new; run make golden to promise it: %s", line)
		}
	}
}

func TestEveryCommandHasExamplesAndCompletes(t *testing.T) {
	for _, command := range commands(t) {
		requireText(t, succeed(t, command, "--help"), "Examples:", "chiphours "+command+" ")
		requireFailure(t, 2, "Run 'chiphours "+command+" --help'", command, "--no-such-flag")
	}
	requireText(t, succeed(t, "completion", "bash"), "__start_chiphours")
	requireText(t, succeed(t, "__complete", "report", "--format", ""), "markdown")
	requireText(t, succeed(t, "--version"), "chiphours version")
}

// The first release made pushed.sqlite of these.
var pushedOnce = []string{
	example, "testdata/runs/hf-trainer", "testdata/runs/tensorboard-only",
	"testdata/slurm/requeued.chiphours.log testdata/slurm/preempted.chiphours.log testdata/slurm/sacct3.txt",
	"testdata/cases/grouping/gap-between-slurm-jobs-billed/logs --job gap", "testdata/cases/grouping/restart-within-seconds/logs",
}

func TestPushingOntoAReleasedStoreDoublesNothing(t *testing.T) {
	t.Parallel()
	server := newServer(t, "--data", folder(t, map[string]string{sqlite.FileName: read(t, released+"pushed.sqlite")})).start()
	before, waits := parseJobs(t, server.get("/api/v1/jobs")), server.get("/api/v1/placement")
	for _, args := range pushedOnce {
		succeed(t, append([]string{"push", "--server", server.url}, strings.Fields(args)...)...)
	}
	after := parseJobs(t, server.get("/api/v1/jobs"))
	if len(before) != 7 || len(after) != len(before) || server.get("/api/v1/placement") != waits {
		t.Fatalf("%d jobs became %d, or the waits changed", len(before), len(after))
	}
	for i, want := range before {
		after[i].require(t, figures{"job": want["job"], "id": want["id"], "total_seconds": want["total_seconds"]})
	}
	for _, args := range pushedOnce {
		for _, want := range reportJobs(t, strings.Fields(args)...) {
			server.job(want).requireSameLedger(t, want)
		}
	}
}

// The first release stored an Orbax save without may_wait and since_previous_seconds, so it differs from today's event.
func TestPushingOrbaxEntriesAgainDoublesNoSave(t *testing.T) {
	t.Parallel()
	var entries string
	at := 1767225600
	for step := range 30 {
		entries += fmt.Sprintf(`{"job_name": "j", "step_count": %d, "step_start_time": %d}`+"\n", step, at)
		if at += 10; step%10 == 4 {
			entries += fmt.Sprintf(`{"step": %d, "event_type": "save", "directory": "gs://b/j", "synchronous": false, `+
				`"checkpoint_manager_blocking_start_time": %d, "checkpoint_manager_blocking_duration_secs": 2, `+
				`"time_between_consecutive_saves_sec": 95}`+"\n", step, at)
			at += 7
		}
	}
	path := file(t, entries)
	current := succeed(t, "events", path)
	stored := regexp.MustCompile(`"(may_wait|since_previous_seconds)":\w+,`).ReplaceAllString(current, "")
	server := newServer(t).start()
	if stored == current || server.post(stored) != http.StatusOK {
		t.Fatalf("these were not stored as the first release did:\n%s", stored)
	}
	succeed(t, "push", path, "--server", server.url)
	want := reportJob(t, path)
	server.job(want).requireSameLedger(t, want)
	server.job(want).require(t, figures{"checkpoints.0.count": 3})
}
