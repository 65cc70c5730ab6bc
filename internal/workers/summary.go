package workers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Summary is the public JSON of chiphours workers. A nil pointer is null, which means "not known".
type Summary struct {
	Workers []*Row `json:"workers"`
	// Coordinators and Merged are no part of the total, unless a merged row is all that is known of its workers.
	Coordinators []*Row    `json:"coordinators"`
	Merged       []*Row    `json:"merged"`
	Total        Total     `json:"total"`
	Spreads      []Spread  `json:"statistics"`
	Outliers     []Outlier `json:"outliers"`
	Warnings     []string  `json:"warnings"`
}

// Figures are what a worker and the total both have.
type Figures struct {
	// Stats are written as fields of their own.
	Stats            map[string]float64 `json:"-"`
	SecondsPerReport *float64           `json:"seconds_per_report"`
	// PerReportIsUpperBound says that some reports may not have been counted.
	PerReportIsUpperBound bool        `json:"seconds_per_report_is_upper_bound"`
	Hitters               []TopHitter `json:"heavy_hitters"`
	// HittersAreLowerBounds says that a table was cut before it was merged.
	HittersAreLowerBounds bool `json:"heavy_hitters_are_lower_bounds"`
}

// TopHitter is a row of a merged table.
type TopHitter struct {
	Hitter
	// LowerBound says that a table that was cut lacks the name.
	LowerBound bool `json:"lower_bound"`
}

// Row is one worker or coordinator, over all its restarts.
type Row struct {
	_         struct{}   `additionalProperties:"true"`
	Worker    string     `json:"worker"`
	Job       string     `json:"job"`
	Host      *string    `json:"host"`
	Sources   []string   `json:"sources"`
	Reachable bool       `json:"reachable"`
	Error     *string    `json:"error"`
	Restarts  int        `json:"restarts"`
	Time      *time.Time `json:"time"`
	// State and States are a Ray Train controller's.
	State  *string     `json:"state,omitempty"`
	States []SeenState `json:"states,omitempty"`
	Figures

	// table is the whole of the heavy hitters, and must not be changed. gaps says that they are from several cut tables.
	table     []Hitter
	gaps      bool
	worldSize int
}

// SeenState is a state and when it was first seen.
type SeenState struct {
	State string     `json:"state"`
	Time  *time.Time `json:"time"`
}

// Total is the figures of all workers.
type Total struct {
	_       struct{} `additionalProperties:"true"`
	Workers int      `json:"workers"`
	// Partial says that a worker's figures are missing or old.
	Partial bool `json:"partial"`
	Figures
}

// MarshalJSON writes each statistic as a field.
func (r *Row) MarshalJSON() ([]byte, error) {
	type fields Row
	return withStats((*fields)(r), r.Stats)
}

// MarshalJSON writes each statistic as a field.
func (t Total) MarshalJSON() ([]byte, error) {
	type fields Total
	return withStats(fields(t), t.Stats)
}

func withStats(fields any, stats map[string]float64) ([]byte, error) {
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	text = text[:len(text)-1]
	names := slices.AppendSeq([]string{GCCount, GCSeconds, JITSeconds}, maps.Keys(stats))
	slices.SortFunc(names, CompareNames)
	for _, name := range slices.Compact(names) {
		if value, known := stats[name]; known {
			text = strconv.AppendFloat(fmt.Appendf(text, ",%q:", name), value, 'f', -1, 64)
		} else {
			text = fmt.Appendf(text, ",%q:null", name)
		}
	}
	return append(text, '}'), nil
}

// IsEmpty reports whether there is no worker and no coordinator.
func (s *Summary) IsEmpty() bool { return len(s.Workers)+len(s.Coordinators)+len(s.Merged) == 0 }

// DefaultTop is how many heavy hitters are listed unless a user says otherwise.
const DefaultTop = 10

// Job is the snapshots of one job, in the order of their workers' names.
type Job struct {
	Name      string
	Snapshots []*Snapshot
}

// Summarize merges the jobs' workers, and keeps the top rows of each table. It changes no snapshot.
func Summarize(jobs []Job, top int) *Summary {
	s := &Summary{Workers: []*Row{}, Coordinators: []*Row{}, Merged: []*Row{}, Outliers: []Outlier{}, Warnings: []string{}}
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool { return len(j.Snapshots) == 0 })
	var counted []*Row
	var peers [][]*Row
	for _, job := range jobs {
		rows := rowsOf(job, top)
		prefix := ""
		if len(jobs) > 1 && job.Name != "" {
			prefix = job.Name + "/"
		}
		s.checkRanks(prefix, rows[Worker])
		s.checkTwins(job.Snapshots)
		for _, row := range slices.Concat(rows[Worker], rows[Coordinator], rows[Merged]) {
			row.Worker = prefix + row.Worker
		}
		s.Workers = append(s.Workers, rows[Worker]...)
		s.Coordinators = append(s.Coordinators, rows[Coordinator]...)
		s.Merged = append(s.Merged, rows[Merged]...)
		counted = slices.Concat(counted, rows[Worker], s.standIns(rows[Merged], rows[Worker]))
		peers = append(peers, rows[Worker])
	}
	s.addTotal(counted, top)
	s.Spreads = spreads(s.Workers)
	for _, rows := range peers {
		s.Outliers = append(s.Outliers, outliers(rows, s.Total.Hitters)...)
	}
	slices.SortStableFunc(s.Outliers, compareOutliers)
	for _, row := range slices.Concat(s.Workers, s.Coordinators, s.Merged) {
		row.table = nil
	}
	return s
}

// standIns returns the merged rows whose own workers are not there, and checks the others against theirs.
func (s *Summary) standIns(merged, workers []*Row) (alone []*Row) {
	for _, m := range merged {
		own := slices.DeleteFunc(slices.Clone(workers), func(w *Row) bool { return !slices.Equal(w.Sources, m.Sources) })
		if len(own) == 0 {
			alone = append(alone, m)
			s.Warnings = append(s.Warnings, "the total is the coordinator's own merge, which silently leaves out any worker that it could not reach, and several coordinators are taken to share their workers; give the workers' logs to see each")
			continue
		}
		ours := totalStats(own)
		for _, name := range slices.Sorted(maps.Keys(m.Stats)) {
			// Only these stand still between the coordinator's request and a worker's own print.
			if value, known := ours[name]; known && (strings.HasPrefix(name, "cache_hits_") || strings.HasPrefix(name, "cache_writes_")) && value < m.Stats[name] {
				s.Total.Partial = true
				s.Warnings = append(s.Warnings, fmt.Sprintf("the coordinator counted %g of %s, and these workers %g: a worker's log is missing or old", m.Stats[name], name, value))
				break
			}
		}
	}
	return alone
}

// checkRanks notices a rank that left no figures.
func (s *Summary) checkRanks(prefix string, rows []*Row) {
	next := 0
	size := 0
	for _, row := range rows {
		text, isRank := strings.CutPrefix(row.Worker, "rank ")
		if rank, err := strconv.Atoi(text); err == nil && isRank {
			size = max(size, rank+1, row.worldSize)
			if rank == next {
				next++
			}
		}
	}
	if next < size {
		s.Total.Partial = true
		s.Warnings = append(s.Warnings, fmt.Sprintf("%srank %d has no figures, though there are at least %d ranks", prefix, next, size))
	}
}

// checkTwins notices saved scrapes that may be of one process, since only their files name them.
func (s *Summary) checkTwins(snapshots []*Snapshot) {
	byStart := map[string]string{}
	for _, one := range snapshots {
		if one.Source != "prometheus" || one.Time != 0 || one.Life == "" {
			continue
		} else if twin, found := byStart[one.Life]; found {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s and %s started in the same second; if they are scrapes of one process, it is counted twice: join them into one file", twin, one.Worker))
			return
		}
		byStart[one.Life] = one.Worker
	}
}

func (s *Summary) addTotal(rows []*Row, top int) {
	t := &s.Total
	t.Workers, t.Stats = len(s.Workers), totalStats(rows)
	type sum struct {
		Hitter
		inCut int
	}
	var sums []sum
	places := map[string]int{}
	cutTables := 0
	var reportSeconds, reports float64
	for _, row := range rows {
		t.Partial = t.Partial || !row.Reachable
		t.HittersAreLowerBounds = t.HittersAreLowerBounds || row.HittersAreLowerBounds
		if row.HittersAreLowerBounds {
			cutTables++
		}
		for _, h := range row.table {
			i, found := places[h.Name]
			if !found {
				i = len(sums)
				places[h.Name] = len(sums)
				sums = append(sums, sum{Hitter: Hitter{Name: h.Name}})
			}
			sums[i].join(h, add)
			if row.HittersAreLowerBounds && !row.gaps {
				sums[i].inCut++
			}
		}
		if row.SecondsPerReport != nil {
			reportSeconds, reports = reportSeconds+row.Stats[ReportSeconds], reports+reportsIn(row.Stats)
			t.PerReportIsUpperBound = t.PerReportIsUpperBound || row.PerReportIsUpperBound
		}
	}
	if reports > 0 {
		t.SecondsPerReport = new(tidy(reportSeconds / reports))
	}
	table := make([]Hitter, len(sums))
	for i := range sums {
		table[i] = sums[i].Hitter
	}
	t.Hitters = topOf(table, top, func(name string) bool { return sums[places[name]].inCut < cutTables })
}

func totalStats(rows []*Row) map[string]float64 {
	total := map[string]float64{}
	counts := map[string]float64{}
	for _, row := range rows {
		for name, value := range row.Stats {
			counts[name]++
			if Describe(name).Kind == Peak {
				total[name] = max(total[name], value)
			} else {
				total[name] += value
			}
		}
	}
	for name := range total {
		if Describe(name).Kind == Ratio {
			total[name] /= counts[name]
		}
		total[name] = tidy(total[name])
	}
	maps.DeleteFunc(total, func(name string, _ float64) bool { return Describe(name).Kind == Code })
	return total
}

func add(a, b float64) float64 { return a + b }

// tidy drops the digits that floating-point sums leave behind.
func tidy(n float64) float64 {
	if n > 1e7 {
		return n
	}
	return math.Round(n*1e9) / 1e9
}

func compareHitters(a, b Hitter) int {
	if a.Seconds != b.Seconds {
		return cmp.Compare(b.Seconds, a.Seconds)
	}
	return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Name, b.Name))
}

// topOf sorts no more than twice as many rows as it returns at a time.
func topOf(table []Hitter, top int, isLowerBound func(string) bool) []TopHitter {
	var best []Hitter
	trimmed := false
	for _, h := range table {
		if top == 0 || trimmed && compareHitters(h, best[top-1]) > 0 {
			continue
		}
		if best = append(best, h); len(best) == 2*top {
			slices.SortFunc(best, compareHitters)
			best = best[:top]
			trimmed = true
		}
	}
	slices.SortFunc(best, compareHitters)
	rows := make([]TopHitter, min(top, len(best)))
	for i := range rows {
		best[i].Seconds = tidy(best[i].Seconds)
		rows[i] = TopHitter{best[i], isLowerBound(best[i].Name)}
	}
	return rows
}
