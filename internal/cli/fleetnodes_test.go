package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/hostlist"
	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

func TestRealNodeFaultsGiveTheirKnownAnswers(t *testing.T) {
	t.Parallel()
	review := reviewOf(t, testenv.Shared(t, "node-faults/events.txt"))
	review.require(t, figures{
		"total.down_node_hours": about{77551.7, 0.05}, "total.down_accelerator_hours": nil, "total.capacity_accelerator_hours": nil,
		"nodes.0.node": "gpu189", "nodes.0.outages": 14,
	})
	var outages []float64
	total := 0.0
	for _, n := range review["nodes"].([]any) {
		count := n.(map[string]any)["outages"].(float64)
		outages = append(outages, count)
		total += count
	}
	slices.Sort(outages)
	if most := outages[len(outages)-7:]; len(outages) != 231 || total != 584 || !slices.Equal(most[1:], []float64{8, 8, 8, 8, 8, 14}) || most[0] == 8 {
		t.Errorf("there are %v faults on %d nodes, the most being %v", total, len(outages), most)
	}
}

func TestARealSlurmsRecordsGiveTheirKnownHours(t *testing.T) {
	t.Parallel()
	// These are GPUs times seconds. Job 3 was suspended, 16 has two components, and 25_0 has only just started.
	const (
		firstFourteen = 2*22 + 2*73 + 2*113 + 2*23 + 2*14 + 40 + 15 + 15 + 14 + 2*36
		later         = (1+3)*18 + 16*16 + 16*47 + 32*5 + 8*16 + 8*47 + 3 + 32
		// Only the JSON says for how long 25_0 has run.
		running = 32 * 8
	)
	for _, c := range []struct {
		files   string
		seconds float64
	}{
		{"sacct-all.txt", firstFourteen}, {"sacct-epoch.txt", firstFourteen},
		{"sacct3.txt", firstFourteen + later}, {"sacct3.json", firstFourteen + later + running},
		{"sacct3.txt sacct3.json sacct-all.txt sacct-epoch.txt sacct-fixed.txt", firstFourteen + later + running},
	} {
		t.Run(c.files, func(t *testing.T) {
			var paths []string
			for name := range strings.FieldsSeq(c.files) {
				paths = append(paths, testenv.Shared(t, "slurm/"+name))
			}
			reviewOf(t, paths...).require(t, figures{"total.allocated_accelerator_hours": about{c.seconds / 3600, 1e-5}})
		})
	}
	reviewOf(t, testenv.Shared(t, "slurm/sacct-fixed.txt")).require(t, figures{"total.allocated_accelerator_hours": nil})
}

func TestAFleetsBadNodesAreListedToExclude(t *testing.T) {
	t.Parallel()
	h := simulate.Slurm{Name: "east", Nodes: 32, Days: 63, LargestJob: 8, FailureRate: simulate.UsualFailureRate, BadNodes: 2}.Run()
	dump := simulate.Dump{From: simulate.Start, To: h.End(), NoTRES: true}
	dir := folder(t, map[string]string{"sacct.txt": dump.Sacct(h), "events.txt": dump.Events(h)})
	reviewOf(t, append(between(dump.From, dump.To), dir)...).require(t, figures{
		"exclude": hostlist.Compress(h.Bad), "total.down_accelerator_hours": h.DownHours(dump.From, dump.To), "total.capacity_accelerator_hours": nil,
	})
}

func TestEventsThatBeginTooLateGiveNoCapacity(t *testing.T) {
	t.Parallel()
	dir := folder(t, map[string]string{
		"sacct.txt":  "JobID|Start|End|State|AllocTRES\n1|2026-04-01T00:00:00|2026-04-03T00:00:00|COMPLETED|gres/gpu=1\n",
		"events.txt": "NodeName|TimeStart|TimeEnd|TRES\n|2026-04-02T00:00:00|Unknown|gres/gpu=8\n",
	})
	review := reviewOf(t, dir)
	review.require(t, figures{"total.capacity_accelerator_hours": nil, "trend.1.capacity_accelerator_hours": 8 * 24})
	review.requireWarning(t, "the node events begin after")
}

func TestClustersThatOnlyOneSideNamesAreWarnedOf(t *testing.T) {
	t.Parallel()
	const size = "||2026-04-01T00:00:00|Unknown|gres/gpu=8\n"
	for events, warning := range map[string]string{"East" + size: `no size is given for the cluster "east"`, "east" + size + "west" + size: `"west" has a size and no jobs`} {
		reviewOf(t, folder(t, map[string]string{
			"sacct.txt":  "Cluster|JobID|Start|End|State|AllocTRES\neast|1|2026-04-01T00:00:00|2026-04-03T00:00:00|COMPLETED|gres/gpu=1\n",
			"events.txt": "Cluster|NodeName|TimeStart|TimeEnd|TRES\n" + events,
		})).requireWarning(t, warning)
	}
}

func TestNodeEventsReachAServerAndDoAReportNoHarm(t *testing.T) {
	t.Parallel()
	h := twoClusters(1)[0]
	dir := folder(t, map[string]string{
		"events.txt": simulate.Dump{From: simulate.Start, To: h.End()}.Events(h),
		"train.log":  read(t, "testdata/slurm/requeued.chiphours.log"),
	})
	reportJob(t, dir).requireSameLedger(t, reportJob(t, filepath.Join(dir, "train.log")))
	events := filepath.Join(dir, "events.txt")
	requireFailure(t, 1, "for chiphours fleet", "report", events)

	server := newServer(t).start()
	succeed(t, "push", events, "--server", server.url)
	stored := file(t, server.get("/api/v1/readings"))
	if got, want := succeed(t, "fleet", stored, "--format", "json"), succeed(t, "fleet", events, "--format", "json"); got != want {
		t.Errorf("the server's copy gives\n%s\nand the file\n%s", got, want)
	}
}

func TestALogDoesNotTakeTheJobThatStartsAsItEnds(t *testing.T) {
	t.Parallel()
	const step = "[titan] 2026-04-01 10:%s - root - INFO - step: %d  loss: 1.0  grad_norm: 1.0  memory: 1.00GiB(1.00%%)  tps: 8\n"
	review := reviewOf(t, folder(t, map[string]string{
		"sacct.txt": "JobID|Account|Start|End|State|AllocTRES\n" +
			"3|speech|2026-04-01T10:00:00|2026-04-01T10:30:00|COMPLETED|gres/gpu=2\n" +
			"4|vision|2026-04-01T10:30:00|2026-04-01T10:30:20|FAILED|gres/gpu=2\n",
		"train.log": fmt.Sprintf(step, "10:00,300", 1) + fmt.Sprintf(step, "20:00,300", 2) + fmt.Sprintf(step, "30:00,300", 3),
	}))
	review.require(t, figures{"total.jobs": 2, "worst_jobs.0.account": "speech", "failed_jobs.0.account": "vision"})
}
