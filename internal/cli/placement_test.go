package cli_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chiphours/internal/testenv"
)

// Job 1 waits for a dependency, and is requeued.
const sacctWaits = `JobID|Partition|Submit|Eligible|Start|End|State|ReqTRES|AllocTRES
1|gpu|2026-01-01T00:00:00|2026-01-01T01:00:00|2026-01-01T01:00:30|2026-01-01T02:00:00|REQUEUED|gres/gpu=8|gres/gpu=8
1.batch||2026-01-01T01:00:30|2026-01-01T01:00:30|2026-01-01T01:00:30|2026-01-01T02:00:00|CANCELLED||cpu=1
1|gpu|2026-01-01T02:00:00|2026-01-01T02:02:00|2026-01-03T02:02:00|Unknown|RUNNING|gres/gpu=8|gres/gpu=8
2|gpu|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T00:10:00|COMPLETED|gres/gpu=1|gres/gpu=1
3_[1-5:2,9%2]|gpu|2026-01-03T00:00:00|2026-01-03T01:02:00|Unknown|Unknown|PENDING|gres/gpu=1|
4|gpu|2026-01-01T00:00:00|Unknown|Unknown|Unknown|PENDING|gres/gpu=1|
5|gpu|2026-01-01T00:00:00|2026-02-01T00:00:00|Unknown|Unknown|PENDING|gres/gpu=1|
6|gpu|2026-01-01T00:00:00|2026-01-01T00:00:00|None|2026-01-01T00:05:00|CANCELLED by 1|gres/gpu=1|
7|gpu|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T00:05:00|2026-01-01T00:05:00|CANCELLED by 1|gres/gpu=1|
8|cpu|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T00:00:02|2026-01-01T00:05:00|FAILED|cpu=1|cpu=1
`

func TestSlurmWaitsRunFromEligibleToStart(t *testing.T) {
	log := file(t, sacctWaits)
	asJSON(t, "placement", log, file(t, sacctWaits)).require(t, figures{
		"groups.0.group": "cpu", "groups.1.count": 3, "groups.1.p50_ms": 30_000, "groups.1.p99_ms": 2 * 864e5, "groups.1.buckets.0.count": 1,
		"groups.1.buckets.4.le_ms": 10_000, "groups.1.buckets.5.count": 2, "groups.1.buckets.12.le_ms": nil, "groups.1.buckets.12.count": 3,
		"groups.1.waiting": 4, "groups.1.oldest_waiting_ms": 36e5, "groups.1.held": 2, "groups.1.abandoned": 2, "warnings.0": "(no such item)",
	})
	asJSON(t, "placement", log, "--by", "size", "--at", "2026-01-03T03:02:00Z").require(t, figures{
		"groups.0.group": "0", "groups.1.oldest_waiting_ms": 72e5, "groups.1.piles_up": "first", "groups.2.group": "5-8", "groups.2.count": 2,
	})
	requireText(t, succeed(t, "placement", log, "--format=html"), `class="swatch productive"`, "Still waiting")
	requireText(t, succeed(t, "placement", log, "--format=csv"), "slurm,cpu,true,1,0,0,0,,2000,2000,2000")

	spring := file(t, "JobID|Submit|Start|State\n1|2026-03-29T01:30:00|2026-03-29T03:30:00|RUNNING\n")
	asJSON(t, "placement", spring).requireWarning(t, "--timezone")
	zoned := asJSON(t, "placement", spring, "--timezone", "Europe/Zurich")
	zoned.require(t, figures{"groups.0.p50_ms": 36e5})
	zoned.requireWarning(t, "runs from Submit")
}

func TestExactWaitsGiveExactQuantiles(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		waits, log := rapid.SliceOfN(rapid.IntRange(0, 1e9), 1, 250).Draw(r, "ms"), ""
		for i, ms := range waits {
			log += fmt.Sprintf(`{"chiphours": 1, "type": "placement", "id": "%d", "time": 1767225600, "seconds": %v}`+"\n", i, float64(ms)/1000)
		}
		slices.Sort(waits)
		group := job(parseJSON(t, chiphours(log+log, "placement", "-", "--format=json").stdout).at("groups.0").(map[string]any))
		for _, percent := range []int{50, 90, 99} {
			if want := waits[(len(waits)*percent+99)/100-1]; group[fmt.Sprintf("p%d_ms", percent)] != float64(want) {
				r.Fatalf("p%d is not %d: %v", percent, want, group)
			}
		}
		if under, _ := slices.BinarySearch(waits, 101); group.at("buckets.2.count") != float64(under) {
			r.Fatalf("%d are up to 100 ms: %v", under, group)
		}
	})
}

func TestAQueuePhaseIsAWait(t *testing.T) {
	log := `{"chiphours": 1, "job": "a", "type": "phase", "phase": "queue", "time": 1767225000, "seconds": 600}` + "\n" + steady("a", 8, 0, 3)
	asJSON(t, "placement", file(t, log)).require(t, figures{"groups.0.p50_ms": 6e5})
	server := newServer(t).start()
	server.post(log + log)
	parseJSON(t, server.get("/api/v1/placement")).require(t, figures{"groups.0.count": 1, "groups.0.p50_ms": 6e5})
	requireFailure(t, 1, "the sources hold no waits", "placement", example)
}

func TestRaysBucketsGiveRangesAndNoMean(t *testing.T) {
	old, recent := captures+"ray-2.39.0-placement-seconds.prom", captures+"ray-2.54.0-[1-4]*"
	asJSON(t, "placement", recent).require(t, figures{
		"groups.2.group": "Task", "groups.2.count": 12, "groups.2.mean_ms": nil, "groups.2.p50_ms": nil, "groups.2.waiting": nil, "groups.2.buckets.2.count": 2,
		"groups.2.p50_range_ms.low": 1000, "groups.2.p50_range_ms.high": 10_000, "groups.0.p99_range_ms.high": nil,
	})
	asJSON(t, "placement", old).require(t, figures{"groups.2.buckets.0.le_ms": 1000, "groups.2.buckets.0.count": 4, "groups.2.mean_ms": nil, "groups.1.piles_up": "first"})
	asJSON(t, "placement", old, recent).require(t, figures{
		"groups.2.count": 24, "groups.2.buckets.0.count": 6, "groups.2.buckets.1.le_ms": 10_000, "groups.2.buckets.2.le_ms": nil,
	})
	requireText(t, succeed(t, "placement", old), "pile into the first bucket")
}

const schedulerScrape = `# TYPE scheduler_pod_scheduling_sli_duration_seconds histogram
scheduler_pod_scheduling_sli_duration_seconds_bucket{attempts="1",le="0.01"} 1
scheduler_pod_scheduling_sli_duration_seconds_bucket{attempts="1",le="+Inf"} 3
scheduler_pod_scheduling_sli_duration_seconds_sum{attempts="1"} 2
scheduler_pod_scheduling_sli_duration_seconds_bucket{attempts="2",le="0.01"} 0
scheduler_pod_scheduling_sli_duration_seconds_bucket{attempts="2",le="+Inf"} 1
scheduler_pod_scheduling_sli_duration_seconds_sum{attempts="2"} 6
scheduler_pod_scheduling_duration_seconds_bucket{attempts="1",le="+Inf"} 3
scheduler_scheduling_attempt_duration_seconds_bucket{le="+Inf"} 50
scheduler_pending_pods{queue="unschedulable"} 2
scheduler_pending_pods{queue="gated"} 7
kueue_admission_wait_time_seconds_bucket{cluster_queue="team-a",le="2.5"} 5
kueue_admission_wait_time_seconds_bucket{cluster_queue="team-a",le="+Inf"} 5
kueue_pending_workloads{cluster_queue="team-a",status="active"} 1
process_start_time_seconds 1.7672256e+09
`

func TestKubernetesSchedulersHistograms(t *testing.T) {
	asJSON(t, "placement", serving(t, schedulerScrape), file(t, schedulerScrape+schedulerScrape)).require(t, figures{
		"groups.0.count": 4, "groups.0.mean_ms": 2000, "groups.0.waiting": 2, "groups.0.piles_up": "last", "groups.0.buckets.0.le_ms": 10,
		"groups.1.group": "team-a", "groups.1.p99_range_ms.high": 2500, "groups.1.waiting": 1,
	})
	restarted := strings.Replace(schedulerScrape, "1.7672256e+09", "1.7672999e+09", 1)
	asJSON(t, "placement", file(t, schedulerScrape+restarted)).require(t, figures{"groups.0.count": 8, "groups.0.waiting": 2})
	requireFailure(t, 1, "lacks its last bucket", "placement", file(t, schedulerScrape[:190]))
	requireFailure(t, 1, "line 3 is cut short", "placement", file(t, schedulerScrape[:210]))
}

func podJSON(name, spec, condition string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q, "namespace": "ml", "creationTimestamp": "2026-01-01T00:00:00Z"},
  "spec": {%s "containers": [{"resources": {"limits": {"nvidia.com/gpu": "4", "cpu": "500m"}}}]}, "status": {"conditions": [%s]}}`, name, spec, condition)
}

var (
	placedPod = podJSON("a", "", `{"type": "Ready", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-01-01T00:09:00Z"},
  {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-01-01T00:00:07Z"}`)
	podList = `{"apiVersion": "v1", "items": [` + placedPod + `, {"kind": "Service", "spec": []}, ` + podJSON("b", "", `{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}`) +
		", " + podJSON("c", `"schedulingGates": [{"name": "kueue"}],`, "") + `], "kind": "List"}`
)

func TestPodsWaitFromCreationUntilScheduled(t *testing.T) {
	asJSON(t, "placement", file(t, podList), file(t, placedPod)).require(t, figures{
		"groups.0.group": "ml", "groups.0.count": 1, "groups.0.p50_ms": 7000, "groups.0.waiting": 1, "groups.0.oldest_waiting_ms": 54e4, "groups.0.held": 1,
	})
	asJSON(t, "placement", file(t, placedPod+"\n"+placedPod), "--by", "size").require(t, figures{"groups.0.group": "3-4", "groups.0.count": 1})
	requireFailure(t, 1, "cut short", "placement", file(t, podList[:500]))
}

func TestArraysAndCutIDsCountOnceForEachTask(t *testing.T) {
	const header, times = "JobID|Submit|Eligible|Start|End|State\n", "|1767225600|1767225600|"
	pending := `{"meta": {"slurm": {}}, "jobs": [{"job_id": 100, "array": {"job_id": 100, "task": "0-99", "task_id": {"set": false}},
"state": {"current": ["PENDING"]}, "time": {"submission": 1767225600, "eligible": 1767225600}}]}`
	asJSON(t, "placement", file(t, pending)).require(t, figures{"groups.0.waiting": 100})
	asJSON(t, "placement", file(t, pending), file(t, header+"100_[0-99]"+times+"None|1767225700|CANCELLED by 5\n")).require(t, figures{"groups.0.waiting": 0, "groups.0.abandoned": 100})
	masked := file(t, strings.Replace(pending, "0-99", "0xF0000000000000000000000F1", 1))
	asJSON(t, "placement", masked).require(t, figures{"groups.0.waiting": 9})
	asJSON(t, "placement", masked, file(t, header+"100_[0,4-7,96-99]"+times+"None|None|PENDING\n")).require(t, figures{"groups.0.waiting": 9})
	for _, id := range []string{"100_[0-1,4,9,32...]", "100_[0-1,4,9,32...%4]"} {
		long := asJSON(t, "placement", file(t, header+id+times+"None|None|PENDING\n"))
		long.require(t, figures{"groups.0.waiting": 4})
		long.requireWarning(t, "SLURM_BITSTR_LEN=0")
	}
	cut := asJSON(t, "placement", file(t, header+strings.Repeat("123456789_1+"+times+"1767225660|Unknown|RUNNING\n", 3)))
	cut.require(t, figures{"groups.0.count": 3})
	cut.requireWarning(t, "cut 3 job ids")
}

func TestALaterScrapesBacklogReplacesAnEarlierOne(t *testing.T) {
	earlier, later := file(t, schedulerScrape), file(t, strings.Replace(schedulerScrape, `"unschedulable"} 2`, `"unschedulable"} 0`, 1))
	testenv.Must(t, os.Chtimes(earlier, time.Time{}, time.Now().Add(-time.Hour)))
	asJSON(t, "placement", later, earlier).require(t, figures{"groups.0.waiting": 0})
}

func TestARealSchedulerAndItsPodsAgree(t *testing.T) {
	got := asJSON(t, "placement", "testdata/runs/kubernetes")
	got.require(t, figures{
		"groups.0.count": 2, "groups.0.waiting": 1, "groups.1.count": 2, "groups.1.waiting": 1, "groups.1.mean_ms": about{got.at("groups.0.mean_ms").(float64), 1000},
	})
}

func TestReplicasOfASchedulerShareOneBacklog(t *testing.T) {
	scrape := func(role string) string {
		return file(t, "# TYPE kueue_pending_workloads gauge\n"+`kueue_pending_workloads{cluster_queue="a",status="active",replica_role="`+role+`"} 10`+"\n")
	}
	asJSON(t, "placement", scrape("leader"), scrape("follower")).require(t, figures{"groups.0.waiting": 10})
}
