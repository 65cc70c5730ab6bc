package prom

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"chiphours/internal/fleet/placement"
	"chiphours/internal/textio"
)

type scheduler struct {
	source, workload string
	// toMS converts the family's unit.
	toMS float64
}

const (
	rayOld  = "ray_scheduler_placement_time_s"
	kubeOld = "scheduler_pod_scheduling_duration_seconds"
	kubeNew = "scheduler_pod_scheduling_sli_duration_seconds"
)

var (
	kube  = scheduler{"kube-scheduler", "pod", 1e3}
	kueue = scheduler{"kueue", "workload", 1e3}

	histogramFamilies = map[string]scheduler{
		"ray_scheduler_placement_time_ms": {"ray", "", 1}, rayOld: {"ray", "", 1e3},
		kubeNew: kube, kubeOld: kube, "kueue_admission_wait_time_seconds": kueue,
	}
	backlogs = map[string]scheduler{"scheduler_pending_pods": kube, "kueue_pending_workloads": kueue}
)

// PlacementSeries lists the series that tell of placement.
func PlacementSeries() []string {
	names := slices.AppendSeq([]string{startTime}, maps.Keys(backlogs))
	for family := range histogramFamilies {
		names = append(names, family, family+"_bucket", family+"_sum") // a native one has the family's own name
	}
	slices.Sort(names)
	return names
}

func (s scheduler) class(labels map[string]string) placement.Class {
	return placement.Class{
		Source: s.source, Type: textio.Clip(cmp.Or(s.workload, labels["WorkloadType"]), textio.MaxNameBytes),
		Partition: textio.Clip(labels["cluster_queue"], textio.MaxNameBytes), Accelerators: placement.UnknownSize,
	}
}

func shortID(series string) string {
	digest := fnv.New128a()
	digest.Write([]byte(series))
	return fmt.Sprintf("%x", digest.Sum(nil))
}

type buckets struct {
	family string
	labels map[string]string
	counts map[float64]float64
	sum    *float64
}

func (f *Folder) addSchedulers(s scrape) {
	all := map[string]*buckets{}
	hasSuccessor := slices.ContainsFunc(s.samples, func(sample Sample) bool { return strings.HasPrefix(sample.Name, kubeNew) })
	for _, sample := range s.samples {
		// What a Prometheus server adds is left out, so that its series is the one in a saved scrape.
		without := []string{"le", "job"}
		if s.started > 0 || sample.Labels["SessionName"] != "" {
			without = append(without, "instance")
		}
		if by, isBacklog := backlogs[sample.Name]; isBacklog && sample.Labels["queue"] != "gated" {
			// A scheduler's replicas all see the same backlog, so one's replaces another's.
			id := shortID(sample.Name + sample.Series("job", "instance", "pod", "replica_role"))
			f.readingsOf("").AddHistogram(&placement.Histogram{Class: by.class(sample.Labels), ID: id, Time: cmp.Or(s.at, f.written), Backlog: &sample.Value})
		}
		family, isSum := strings.CutSuffix(strings.TrimSuffix(sample.Name, "_bucket"), "_sum")
		if _, known := histogramFamilies[family]; !known || family == kubeOld && hasSuccessor {
			continue
		}
		series := family + sample.Series(without...)
		if all[series] == nil {
			all[series] = &buckets{family: family, labels: sample.Labels, counts: map[float64]float64{}}
		}
		if bound, err := strconv.ParseFloat(sample.Labels["le"], 64); isSum {
			all[series].sum = &sample.Value
		} else if err == nil && bound >= 0 {
			all[series].counts[bound] = sample.Value
		}
	}
	for series, b := range all {
		h, whole := b.histogram()
		if !whole {
			f.result.Warn("%s: a series of %s lacks its last bucket, or its counts fall, so it was left out", f.file, b.family)
			continue
		}
		life := "" // Ray's labels name the process, and the start time is only its agent's
		if h.Source != "ray" {
			life = f.life(s, series, h.Counts[len(h.BoundsMS)])
		}
		h.ID = shortID(series + life)
		h.Time = s.at
		f.readingsOf("").AddHistogram(h)
	}
}

func (b *buckets) histogram() (h *placement.Histogram, whole bool) {
	by := histogramFamilies[b.family]
	h = &placement.Histogram{Class: by.class(b.labels)}
	for _, bound := range slices.Sorted(maps.Keys(b.counts)) {
		ms := math.Round(bound*by.toMS*1e6) / 1e6
		switch {
		case b.family == rayOld && bound < 1: // it counts whole seconds, so this bucket is also "under 1 s"
		case math.IsInf(bound, 1):
			h.Counts = append(h.Counts, b.counts[bound])
			whole = true
		case ms < 1e18 && len(h.BoundsMS) < 200 && !slices.Contains(h.BoundsMS, ms):
			h.BoundsMS = append(h.BoundsMS, ms)
			h.Counts = append(h.Counts, b.counts[bound])
		}
	}
	if b.sum != nil && by.source != "ray" { // Ray's is made up from its bounds, or of truncated waits
		h.SumMS = new(*b.sum * by.toMS)
	}
	return h, whole && slices.IsSorted(h.Counts)
}
