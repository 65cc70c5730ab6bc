package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"chiphours/bench/must"
)

const (
	allPods      = 5000
	loggingPods  = 500
	podsOfAJob   = 4
	linesASecond = 10
	// changesASecond is how often some pod's object is written again.
	changesASecond = 20
)

// cluster is a simulated API server. Its first pods hold accelerators and log.
type cluster struct {
	started time.Time
	lines   atomic.Int64
}

func (c *cluster) handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/api/v1/pods", c.objects(allPods, c.pod))
	routes.HandleFunc("/api/v1/nodes", c.objects(loggingPods, c.node))
	routes.HandleFunc("/api/v1/namespaces/{namespace}/pods/{pod}/log", c.log)
	return routes
}

// padding stands for the managed fields, volumes and environment that make a real pod about 8 kB. A third does not repeat.
var padding = func() (text string) {
	for range 55 {
		text += fmt.Sprintf(`{"manager":"%x%x%x","operation":"Update","fieldsV1":{"f:status":{"f:conditions":{}}}},`, rand.Uint64(), rand.Uint64(), rand.Uint64())
	}
	return text + "{}"
}()

func (c *cluster) pod(i, version int) string {
	owner := fmt.Sprintf(`"kind":"ReplicaSet","name":"web-%d","uid":"web-%[1]d"`, i/10)
	limits := `"cpu":"1"`
	if i < loggingPods {
		owner = fmt.Sprintf(`"kind":"PyTorchJob","name":"train-%d","uid":"train-%[1]d"`, i/podsOfAJob)
		limits = `"nvidia.com/gpu":"8"`
	}
	return fmt.Sprintf(`{"metadata":{"name":"pod-%[1]d","namespace":"team-%[2]d","uid":"uid-%[1]d","resourceVersion":"%[3]d",
"creationTimestamp":%[4]q,"ownerReferences":[{%[5]s,"controller":true}],"managedFields":[%[6]s]},
"spec":{"nodeName":"node-%[7]d","containers":[{"name":"main","resources":{"limits":{%[8]s}}}]},
"status":{"phase":"Running","conditions":[{"type":"PodScheduled","status":"True","lastTransitionTime":%[4]q}],
"containerStatuses":[{"name":"main","restartCount":0,"state":{"running":{"startedAt":%[4]q}}}]}}`,
		i, i/100, version, c.started.Format(time.RFC3339), owner, padding, i%loggingPods, limits)
}

func (c *cluster) node(i, version int) string {
	return fmt.Sprintf(`{"metadata":{"name":"node-%d","uid":"node-%[1]d","resourceVersion":"%d","creationTimestamp":%q},
"status":{"capacity":{"nvidia.com/gpu":"8"},"allocatable":{"nvidia.com/gpu":"8"}}}`, i, version, c.started.Format(time.RFC3339))
}

// objects serves a list in pages, and a watch.
func (c *cluster) objects(count int, object func(i, version int) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("watch") != "" {
			each(w, r, time.Second*allPods/time.Duration(count*changesASecond), func(n int) string {
				return `{"type":"MODIFIED","object":` + object(rand.IntN(count), 1+n) + "}\n"
			})
			return
		}
		first, _ := strconv.Atoi(r.FormValue("continue"))
		end := min(first+must.Get(strconv.Atoi(r.FormValue("limit"))), count)
		var items []string
		for i := first; i < end; i++ {
			items = append(items, object(i, 1))
		}
		next := ""
		if end < count {
			next = strconv.Itoa(end)
		}
		fmt.Fprintf(w, `{"metadata":{"resourceVersion":"1","continue":%q},"items":[%s]}`, next, strings.Join(items, ","))
	}
}

// log prints one step a second among chatter. Half of the jobs have a format that must be inferred.
func (c *cluster) log(w http.ResponseWriter, r *http.Request) {
	pod := must.Get(strconv.Atoi(strings.TrimPrefix(r.PathValue("pod"), "pod-")))
	const pause = time.Second / linesASecond
	written := 0
	each(w, r, pause, func(int) string {
		var text strings.Builder
		for ; written < int(time.Since(c.started)/pause); written++ {
			at := c.started.Add(time.Duration(written+1) * pause)
			step := 1 + written/linesASecond
			loss := 2 + 8/float64(step+pod/podsOfAJob)
			fmt.Fprintf(&text, "%s %s ", at.Format(time.RFC3339Nano), at.Format("2006-01-02 15:04:05,000"))
			switch {
			case written%linesASecond > 0:
				fmt.Fprintf(&text, "- cache - DEBUG - read %d bytes of shard-%05d.tar in %.3f s\n", rand.IntN(1e8), rand.IntN(1e5), rand.Float64())
			case pod/podsOfAJob%2 == 0:
				fmt.Fprintf(&text, "- root - INFO - step: %d  loss: %.4f  grad_norm: 1.0  memory: 60.10GiB(76.02%%)  tps: 1,093\n", step, loss)
			default:
				fmt.Fprintf(&text, "| iter %d | train loss %.4f | lr 3.0e-04\n", step, loss)
			}
			c.lines.Add(1)
		}
		return text.String()
	})
}

// each streams some text at every tick, until the client goes.
func each(w http.ResponseWriter, r *http.Request, pause time.Duration, text func(n int) string) {
	ticks := time.NewTicker(pause)
	defer ticks.Stop()
	for n := 0; r.Context().Err() == nil; n++ {
		fmt.Fprint(w, text(n))
		w.(http.Flusher).Flush()
		<-ticks.C
	}
}
