//go:build integration

package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"chiphours/internal/server"
	"chiphours/internal/testenv"
)

// liveJob has begun 1,000 s ago, has restarted once, and has something for every panel.
func liveJob(name, team string, accelerators int) string {
	return jobLiveAt(time.Now(), name, team, accelerators)
}

func jobLiveAt(now time.Time, name, team string, accelerators int) (log string) {
	start := now.Unix() - 1000
	add := func(at int64, fields string, args ...any) {
		log += fmt.Sprintf(`{"chiphours": 1, "job": %q, "time": %d, %s}`+"\n", name, start+at, fmt.Sprintf(fields, args...))
	}
	add(0, `"type": "labels", "labels": {"team": %q, "accelerator_type": "h100"}`, team)
	add(0, `"type": "slices", "active_slices": 3, "available_slices": 4, "total_slices": 4`)
	add(0, `"type": "job_start", "accelerators": %d`, accelerators)
	add(205, `"type": "checkpoint_save", "step": 20, "seconds": 2`)
	add(305, `"type": "phase", "phase": "custom", "name": "eval", "seconds": 2`)
	add(590, `"type": "job_start", "accelerators": %d`, accelerators)
	add(595, `"type": "checkpoint_restore", "step": 20, "seconds": 5`)
	for step := range int64(40) {
		add(10*step, `"type": "step_start", "step": %d`, step)
		add(600+10*step, `"type": "step_start", "step": %d`, 21+step)
	}
	return log
}

// prometheus scrapes its targets each second.
type prometheus struct {
	*testing.T
	url string
}

func startPrometheus(t *testing.T, targets ...string) prometheus {
	address := testenv.FreeAddress(t)
	config := fmt.Sprintf("{global: {scrape_interval: 1s}, scrape_configs: [{job_name: chiphours, static_configs: [{targets: ['%s']}]}]}", strings.Join(targets, "', '"))
	testenv.Start(t, exec.Command("prometheus", "--config.file="+file(t, config), "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address))
	p := prometheus{t, "http://" + address}
	testenv.Eventually(t, "Prometheus has scraped every target thrice", func() bool { return len(p.query("sum_over_time(up[1m]) >= 3")) == len(targets) })
	return p
}

func (p prometheus) query(expression string) (values []float64) {
	p.Helper()
	status, text := call(p.Context(), http.MethodGet, p.url+"/api/v1/query?query="+url.QueryEscape(expression), "")
	if status == 0 || status == http.StatusServiceUnavailable {
		return nil
	}
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if err := json.Unmarshal([]byte(text), &answer); err != nil || answer.Error != "" {
		p.Fatalf("%s: %s", expression, text)
	}
	for _, result := range answer.Data.Result {
		if value, _ := strconv.ParseFloat(result.Value[1].(string), 64); !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	return values
}

// runDashboards requires data of every panel, and returns it by dashboard and title.
func (p prometheus) runDashboards(names ...string) map[string][]float64 {
	folder, shown := p.TempDir(), map[string][]float64{}
	succeed(p.T, "dashboards", "-o", folder)
	chosen := strings.NewReplacer("$job_name", "large", "$window", "1h", "$team", ".*", "$cluster", ".*", "$accelerator_type", ".*", "$__rate_interval", "1m")
	for _, name := range names {
		board := readJSON[struct {
			Panels []struct {
				Title   string
				Targets []struct{ Expr string }
			}
			Templating struct {
				List []struct{ Type, Query string }
			}
		}](p.T, filepath.Join(folder, name+".json"))
		for _, panel := range board.Panels {
			key := name + ": " + panel.Title
			if shown[key] = p.query(chosen.Replace(panel.Targets[0].Expr)); len(shown[key]) == 0 {
				p.Errorf("%s has no data", key)
			}
		}
		for _, variable := range board.Templating.List {
			if metric, _, _ := strings.Cut(strings.TrimPrefix(variable.Query, "label_values("), ","); variable.Type == "query" && len(p.query(metric)) == 0 {
				p.Errorf("%s: %s offers no choice", name, variable.Query)
			}
		}
	}
	return shown
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	command := exec.Command("promtool", args...)
	command.Stdin = strings.NewReader(stdin)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

func TestIntegrationEveryPanelHasData(t *testing.T) {
	data := t.TempDir()
	first, second := newServer(t, "--data", data).start(), newServer(t, "--data", data).start()
	first.post(liveJob("large", "research", 512) + liveJob("small", "ads", 8) + liveJob("uncounted", "ads", 0))
	// The steps that it had not saved are a loss inside productive time.
	first.post(fmt.Sprintf(`{"chiphours": 1, "job": "small", "time": %d, "type": "job_end", "cause": "error"}`, time.Now().Unix()))
	first.post(fleetOfRanks())
	succeed(t, "push", "--server", first.url, "--no-ledger", file(t, sacctWaits), captures+"ray-2.54.0-*")
	promtool(t, first.get("/metrics"), "check", "metrics")
	shown := startPrometheus(t, first.address, second.address).runDashboards("fleet", "job", "checkpoints", "workers", "ray-train", "placement")

	// Each job counts once, though two servers export it. It lost 190 s of steps, was down for 200 s, and paused for 14 s.
	if got := slices.Sorted(slices.Values(shown["fleet: Jobs"])); !slices.Equal(got, []float64{1, 2}) {
		t.Errorf("the jobs by state are %v", got)
	}
	for panel, want := range map[string]about{
		"fleet: Cumulative lost accelerator-hours": {520 * 404 / 3600.0, 9}, "job: Cumulative disruptions": {1, 0},
		"job: Goodput": {0.58, 0.03}, "checkpoints: Time for one restore": {5, 0},
		"workers: Cumulative time in heavy hitters": {150, 0},
	} {
		if got := shown[panel]; len(got) == 0 || !testenv.Within(got[0]-want.value, want.within) {
			t.Errorf("%s shows %v, want %v", panel, got, want)
		}
	}
}

func TestIntegrationEveryCapacityPanelHasData(t *testing.T) {
	h, servers := troubledCluster(t, sqliteStore(t), server.Options{})
	for _, s := range h.Stays {
		if s.PerNode > 0 && s.End.After(h.End()) && h.End().Sub(s.Start) > time.Hour {
			log := strings.ReplaceAll(jobLiveAt(h.End(), "large", "research", 8), `"job": "large"`, `"segment": "log"`)
			servers[0].post(`{"chiphours": 1, "type": "segment", "segment": "log", "allocations": ["` + s.ID + "\"]}\n" + log)
			break
		}
	}
	var addresses []string
	for _, s := range servers {
		promtool(t, s.get("/metrics"), "check", "metrics")
		addresses = append(addresses, strings.TrimPrefix(s.url, "http://"))
	}
	shown := startPrometheus(t, addresses...).runDashboards("capacity")

	// The largest bar is the capacity. It counts once, though two servers export it.
	if got := shown["capacity: Accelerator-hours of the last 30 days"]; len(got) == 0 || !testenv.Within(got[0]-16*8*30*24, 0.01) {
		t.Errorf("the dashboard shows %v", shown)
	}
}

func TestIntegrationAlertsFireWhenTheyShould(t *testing.T) {
	folder := t.TempDir()
	succeed(t, "dashboards", "-o", folder)
	tests := filepath.Join(folder, "tests.yaml")
	testenv.Must(t, os.WriteFile(tests, []byte(read(t, "testdata/alerts_test.yaml")), 0o600))
	promtool(t, "", "test", "rules", tests)
}

func TestIntegrationRaysSamplesAreReadBackFromPrometheus(t *testing.T) {
	var scrapes atomic.Int64
	files := testenv.Glob(t, captures+"ray-2.54.0-[1-4]*")
	ray := endpoint(t, func(w http.ResponseWriter, _ *http.Request) {
		if n := scrapes.Add(1); n <= 4 { // as in Ray, the gauges then vanish
			fmt.Fprint(w, read(t, files[n-1]))
		}
	})
	p := startPrometheus(t, strings.TrimPrefix(ray, "http://"))
	testenv.Eventually(t, "all were scraped", func() bool { return scrapes.Load() > 5 })
	asJSON(t, "workers", "--prometheus", p.url).require(t, figures{
		"workers.0.report_seconds": 4.0656 + 2.284, "coordinators.0.state": "FINISHED", "coordinators.0.states.0.state": "SCHEDULING",
	})
	asJSON(t, "placement", "--prometheus", p.url, files[0]).require(t, figures{"groups.2.group": "Task", "groups.2.count": 12})
}

func TestIntegrationEveryServingPanelHasData(t *testing.T) {
	router := newRouter(t, "--backend", replica(t, func() { time.Sleep(5 * time.Millisecond) }), replica(t, func() {})).start()
	ask := func() {
		for range 4 {
			_, err := io.Copy(io.Discard, router.complete().Body)
			testenv.Must(t, err)
		}
	}
	ask()
	p := startPrometheus(t, router.address)
	ask()
	testenv.Eventually(t, "the requests were scraped", func() bool { return len(p.query("chiphours_router_ttft_seconds_count == 8")) == 1 })
	promtool(t, router.get("/metrics"), "check", "metrics")
	p.runDashboards("serving")
	openPage(t, router.url).await("2 of 2 replicas ready")
}
