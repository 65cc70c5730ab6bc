package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"chiphours/internal/testenv"
)

// troubledAPI is an API server whose namespace "lab" has a pod for each kind of trouble, and which forbids "secret".
type troubledAPI struct {
	started time.Time
	lists   atomic.Int32
}

func (c *troubledAPI) pod(name, owner string) string {
	return fmt.Sprintf(`{"metadata": {"name": %[1]q, "namespace": "lab", "uid": %[1]q, "creationTimestamp": %[2]q, "ownerReferences": [%[3]s]},
		"spec": {"nodeName": "n1", "containers": [{"name": "c", "resources": {"limits": {"nvidia.com/gpu": "2"}}}]},
		"status": {"phase": "Running", "conditions": [{"type": "PodScheduled", "status": "True", "lastTransitionTime": %[2]q}],
		"containerStatuses": [{"name": "c", "state": {"running": {"startedAt": %[2]q}}}]}}`, name, c.started.Format(time.RFC3339), owner)
}

// servePods lets its first watch expire, and one pod is gone from the next list.
func (c *troubledAPI) servePods(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.FormValue("watch") == "":
		owner := `{"kind": "Experiment", "name": "odd", "uid": "e", "controller": true}`
		pods := []string{c.pod("steady", ""), c.pod("rotated", ""), c.pod("noisy", ""), c.pod("unreadable", ""), c.pod("odd-0", owner)}
		if c.lists.Add(1) == 1 {
			pods = append(pods, c.pod("gone", ""))
		}
		fmt.Fprintf(w, `{"metadata": {"resourceVersion": "%d"}, "items": [%s]}`, c.lists.Load(), strings.Join(pods, ","))
	case r.FormValue("resourceVersion") == "1":
		fmt.Fprint(w, `{"type": "ERROR", "object": {"kind": "Status", "reason": "Expired", "code": 410}}`)
	default:
		holdOpen(w, r)
	}
}

func holdOpen(w http.ResponseWriter, r *http.Request) {
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

func (c *troubledAPI) printSteps(w http.ResponseWriter, r *http.Request, first, last int) {
	for step := first; step <= last; step++ {
		at := c.started.Add(time.Duration(step) * time.Second).Format(time.RFC3339Nano)
		fmt.Fprintf(w, "%s iter %d | loss %.4f | password hunter2\n", at, step, 9/float64(step+len(r.PathValue("pod"))))
	}
}

func (c *troubledAPI) serveLog(w http.ResponseWriter, r *http.Request) {
	isFirst := r.FormValue("sinceTime") == ""
	switch pod := r.PathValue("pod"); {
	case pod == "unreadable":
		http.Error(w, "the kubelet does not answer", http.StatusInternalServerError)
	case pod == "noisy":
		for r.Context().Err() == nil {
			fmt.Fprintln(w, c.started.Format(time.RFC3339Nano), strings.Repeat("noise ", 1000))
		}
	case isFirst && (pod == "steady" || pod == "rotated"):
		c.printSteps(w, r, 1, 40)
	case pod == "steady":
		c.printSteps(w, r, 35, 100)
		holdOpen(w, r)
	case pod == "rotated":
		c.printSteps(w, r, 61, 100)
		holdOpen(w, r)
	default:
		holdOpen(w, r)
	}
}

// kubeconfigOf starts an API server.
func kubeconfigOf(t *testing.T, routes http.Handler) (path string) {
	api := httptest.NewServer(routes)
	t.Cleanup(api.Close)
	return file(t, fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}]}`, api.URL))
}

func TestTheKubernetesCollectorSendsALostJobsStepsAgain(t *testing.T) {
	t.Parallel()
	cluster := &troubledAPI{started: time.Now().UTC().Add(-2 * time.Minute).Truncate(time.Second)}
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v1/namespaces/lab/pods", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("watch") != "" {
			holdOpen(w, r)
			return
		}
		fmt.Fprintf(w, `{"metadata": {"resourceVersion": "1"}, "items": [%s]}`, cluster.pod("steady", ""))
	})
	routes.HandleFunc("/api/v1/namespaces/lab/pods/{pod}/log", func(w http.ResponseWriter, r *http.Request) {
		cluster.printSteps(w, r, 1, 100)
		holdOpen(w, r)
	})
	server := newServer(t).start()
	testenv.Start(t, program(t, "collect", "kubernetes", "--kubeconfig", kubeconfigOf(t, routes), "--server", server.url,
		"--namespace", "lab", "--every", "0.5s"))
	hasSteps := func() bool {
		_, events := call(t.Context(), http.MethodGet, server.url+"/api/v1/jobs/steady/events", "")
		return strings.Count(events, `"type":"step_`) >= 99
	}
	testenv.Eventually(t, "the steps have come", hasSteps)
	server.delete("steady")
	testenv.Eventually(t, "they have come again", hasSteps)
}

func TestTheKubernetesCollectorWarnsOnceOfEachTroubleAndGoesOn(t *testing.T) {
	t.Parallel()
	cluster := &troubledAPI{started: time.Now().UTC().Add(-2 * time.Minute).Truncate(time.Second)}
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v1/namespaces/lab/pods", cluster.servePods)
	routes.HandleFunc("/api/v1/namespaces/lab/pods/{pod}/log", cluster.serveLog)
	for _, path := range []string{"/api/v1/namespaces/secret/pods", "/api/v1/nodes"} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	}
	settings := kubeconfigOf(t, routes)
	server := newServer(t).start()
	collector := testenv.Start(t, program(t, "collect", "kubernetes", "--kubeconfig", settings, "--server", server.url,
		"--namespace", "lab", "--namespace", "secret", "--every", "0.2s"))
	testenv.Eventually(t, "the unreadable log is named", func() bool { return strings.Contains(collector.Output(), "lab/unreadable") })
	collector.Stop(syscall.SIGTERM)
	said := collector.Output()

	warnings := []string{"pods in secret may not be read", "nodes may not be read", "1 pod went unseen", "lab/unreadable", "lab/rotated", "kind Experiment"}
	for _, warning := range warnings {
		if strings.Count(said, warning) != 1 {
			t.Errorf("want %q once", warning)
		}
	}
	if strings.Count(said, "\n") != len(warnings) || t.Failed() {
		t.Errorf("it said:\n%s", said)
	}
	ledger := func(name string) (j job) {
		testenv.Must(t, json.Unmarshal([]byte(server.get("/api/v1/jobs/"+name)), &j))
		return j
	}
	for _, name := range []string{"steady", "rotated"} {
		ledger(name).require(t, figures{"attempts.0.last_step": 100, "steps_redone": 0, "accelerators": 2})
	}
	for _, name := range []string{"noisy", "unreadable", "odd", "gone"} {
		ledger(name).require(t, figures{"accelerators": 2})
	}
	if strings.Contains(server.get("/api/v1/jobs/steady/events"), "hunter2") {
		t.Error("a line reached the server")
	}
}
