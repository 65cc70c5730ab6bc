package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"chiphours/internal/notify"
	"chiphours/internal/server"
	"chiphours/internal/server/store"
	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

func noticeHook(t *testing.T) (url string, posted chan notify.Notice) {
	posted = make(chan notify.Notice, 100)
	return endpoint(t, func(_ http.ResponseWriter, r *http.Request) {
		var n notify.Notice
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
			t.Error(err)
		}
		posted <- n
	}), posted
}

func TestServeTellsAWebhookOfAHangAndKeepsItsURLSecret(t *testing.T) {
	t.Parallel()
	hook, posted := noticeHook(t)
	s := newServer(t, "--notify", hook+"/hunter2", "--hang-after", "2m").start()
	now := time.Now().Unix()
	line := func(ago int64, fields string) string {
		return fmt.Sprintf(`{"chiphours": 1, "job": "stuck", "time": %d, %s}`+"\n", now-ago, fields)
	}
	lines := line(0, `"type": "heartbeat"`)
	for step := range int64(10) {
		lines += line(300-step, fmt.Sprintf(`"type": "step_start", "step": %d`, step))
	}
	s.post(lines)
	s.Stop(syscall.SIGTERM)
	s.start() // it looks when it starts, and then once a minute
	testenv.Eventually(t, "a notice has come", func() bool { return len(posted) > 0 })
	if n := <-posted; n.Event != "hang" || n.Job != "stuck" || strings.Contains(s.Output(), "hunter2") {
		t.Errorf("the notice is %+v, and the log %s", n, s.Output())
	}
}

// troubledCluster has one bad node. Its history has just ended, and has been pushed to two servers on one store.
func troubledCluster(t *testing.T, st *store.Store, options server.Options) (*simulate.History, []stillServer) {
	h := simulate.Slurm{Name: "east", Nodes: 16, Days: 42, LargestJob: 4, FailureRate: 0.01, BadNodes: 1}.Run()
	servers := []stillServer{serverAt(t, st, h.End(), options), serverAt(t, st, h.End(), options)}
	dump := simulate.Dump{From: simulate.Start, To: h.End(), FailedNode: true}
	dir := folder(t, map[string]string{"sacct.txt": dump.Sacct(h), "events.txt": dump.Events(h)})
	succeed(t, "push", "--server", servers[0].url, dir)
	return h, servers
}

func requireOneNoticeOfASuspectNode(t *testing.T, st *store.Store) {
	hook, posted := noticeHook(t)
	sender, err := notify.New(hook, nil)
	testenv.Must(t, err)
	h, servers := troubledCluster(t, st, server.Options{Notify: sender})
	for range 2 {
		var both sync.WaitGroup
		for _, s := range servers {
			both.Go(func() { s.Upkeep(t.Context()) })
		}
		both.Wait()
	}
	sender.Close(time.Minute)
	if len(posted) != 1 {
		t.Fatalf("%d notices were posted", len(posted))
	}
	if n := <-posted; n.Event != "bad_node" || !slices.Equal(n.Nodes, h.Bad) {
		t.Errorf("the notice is %+v, and %q is bad", n, h.Bad)
	}
	want := fmt.Sprintf(`chiphours_suspect_node_failures{cluster="east",node=%q}`, h.Bad[0])
	if !strings.Contains(servers[1].get("/metrics"), want) {
		t.Errorf("the metrics lack %s", want)
	}
}

func TestSeveralServersTellOfASuspectNodeOnce(t *testing.T) {
	t.Parallel()
	requireOneNoticeOfASuspectNode(t, sqliteStore(t))
}
