package metrics

import (
	"cmp"
	"math"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"chiphours/internal/placement"
	"chiphours/internal/workers"
)

// These bound the series of one job, and of placement.
const (
	maxRanks  = 32
	maxGroups = 200
)

// workerMetric is nil for a statistic that gets no series, so that their number is bounded.
func workerMetric(name string) *Metric {
	if !slices.ContainsFunc(workers.Statistics, func(s workers.Statistic) bool { return s.Name == name }) {
		return nil
	}
	switch cumulative := workers.Describe(name).Kind == workers.Cumulative; {
	case strings.HasSuffix(name, "_seconds"):
		return WorkerTime
	case strings.HasSuffix(name, "_bytes") && cumulative:
		return WorkerTransfers
	case strings.HasSuffix(name, "_bytes"):
		return WorkerMemory
	case cumulative && !strings.HasSuffix(name, "_joules"):
		return WorkerEvents
	default: // DCGM exports these itself
		return nil
	}
}

func emitWorkers(s *workers.Summary, emit Emitter) {
	unreachable := 0.0
	for _, row := range s.Workers {
		if !row.Reachable {
			unreachable++
		}
	}
	emit(Workers, float64(len(s.Workers))-unreachable, "reachable")
	emit(Workers, unreachable, "unreachable")
	one := func(name, of string, value float64) {
		if m := workerMetric(name); m != nil {
			emit(m, value, strings.TrimSuffix(strings.TrimSuffix(name, "_seconds"), "_bytes"), of)
		}
	}
	for name, value := range s.Total.Stats {
		one(name, "total", value)
	}
	for _, d := range s.Spreads {
		one(d.Name, "median", d.Median)
		one(d.Name, "max", d.Max)
	}
	if len(s.Coordinators) > 0 {
		for name, value := range s.Coordinators[0].Stats {
			one(name, "coordinator", value)
		}
		if state := s.Coordinators[0].State; state != nil {
			emit(ControllerState, 1, *state)
		}
	}
	for _, h := range s.Total.Hitters {
		emit(HitterTime, h.Seconds, h.Name)
	}
	ranks := slices.SortedStableFunc(slices.Values(s.Workers), func(a, b *workers.Row) int {
		return cmp.Compare(b.Stats[workers.ReportSeconds], a.Stats[workers.ReportSeconds])
	})
	for _, row := range ranks[:min(len(ranks), maxRanks)] {
		if seconds, timed := row.Stats[workers.ReportSeconds]; timed {
			emit(ReportTime, seconds, row.Worker)
			ifKnown(emit, TimePerReport, row.SecondsPerReport, row.Worker)
		}
	}
}

func (g *gauges) addPlacement(s *placement.Summary) {
	emit, seen := g.emitter(nil), map[[2]string]bool{}
	for _, group := range s.Groups[:min(len(s.Groups), maxGroups)] {
		labels := [2]string{group.Source, group.Group}
		if seen[labels] {
			continue
		}
		seen[labels] = true
		ifKnown(emit, Waiting, group.Waiting, labels[:]...)
		if group.OldestWaitingMS != nil {
			emit(OldestWait, *group.OldestWaitingMS/1000, labels[:]...)
		}
		h := &dto.Histogram{SampleCount: new(uint64(group.Count)), SampleSum: new(*cmp.Or(group.MeanMS, new(math.NaN())) * float64(group.Count) / 1000)}
		for _, b := range group.Buckets[:len(group.Buckets)-1] {
			h.Bucket = append(h.Bucket, &dto.Bucket{UpperBound: new(*b.LeMS / 1000), CumulativeCount: new(uint64(b.Count))})
		}
		g.add(PlacementTime, &dto.Metric{Label: pairs(PlacementTime.Labels, labels[:]), Histogram: h})
	}
}

func readingBoards() []board {
	const ofEach, ofAll = "{{job_name}}, {{of}}", `of="total"`
	spread := func(title string, m *Metric, statistic string) panel {
		return plot(title, m, lines, ofEach, someJobs, `statistic="`+statistic+`"`, `of=~"median|max"`)
	}
	const byStatistic, byWorker = "{{job_name}}, {{statistic}}", "{{job_name}}, {{worker}}"
	workerBoard := board{name: "workers", title: "Workers", panels: []panel{
		plot("Workers", Workers, lines, "{{job_name}}, {{state}}", someJobs),
		total("Time in heavy hitters", HitterTime, bars, "sort_desc("+HitterTime.series(someJobs)+")", "{{job_name}}, {{name}}", ""),
		spread("GC time of the median and the worst worker", WorkerTime, "gc"),
		spread("JIT time of the median and the worst worker", WorkerTime, "jit"),
		plot("Cache hits, misses and writes", WorkerEvents, lines, byStatistic, someJobs, ofAll, `statistic=~".*cache.*"`),
		plot("Cache time", WorkerTime, lines, byStatistic, someJobs, ofAll, `statistic=~"cache.*"`),
		spread("Memory of the median and the largest worker", WorkerMemory, "memory"),
		plot("Transfers", WorkerTransfers, lines, byStatistic, someJobs),
	}}
	reportTime := plot("Report time", ReportTime, lines, byWorker, someJobs)
	reportTime.title = "Cumulative Checkpoint Report Time"
	train := board{name: "ray-train", title: "Ray Train", panels: []panel{
		reportTime,
		plot("Time for one report", TimePerReport, lines, byWorker, someJobs),
		plot("Controller state", ControllerState, stacked, "{{job_name}}, {{state}}", someJobs),
		plot("Worker-group start and shutdown time", WorkerTime, lines, byStatistic, someJobs, `statistic=~"group_.*"`),
	}}

	const byGroup = "{{source}}, {{group}}"
	buckets := "max by (source, group, le) (" + PlacementTime.Name + "_bucket)"
	quantile := func(title, q string) panel {
		return panel{title, lines, "ms", "1000 * histogram_quantile(" + q + ", " + buckets + ")", byGroup,
			"Of all the work placed so far, estimated within its bucket. chiphours placement gives exact quantiles where the waits are known.", 12}
	}
	placed := total("Work placed", PlacementTime, lines, "max by (source, group) ("+PlacementTime.Name+"_count)", byGroup, "")
	placed.unit = "short"
	waits := board{name: "placement", title: "Placement", unfiltered: true, panels: []panel{
		quantile("Median placement time", "0.5"), quantile("99th percentile of placement time", "0.99"),
		plot("Work still waiting", Waiting, lines, byGroup), plot("Age of the oldest waiting work", OldestWait, lines, byGroup), placed,
	}}
	return []board{workerBoard, train, waits}
}
