package render

import (
	"cmp"
	"slices"
	"time"

	"chiphours/internal/human"
	"chiphours/internal/page"
)

// RunningJob is how a job with no end stands now.
type RunningJob struct {
	Name, ID string
	Labels   map[string]string
	// Accelerators is zero if not known.
	Accelerators     int
	IsHung, IsQueued bool
	// Started and Heard are its first and last signs of life. Stepped is zero, and Step nil, if it has no steps.
	Started, Heard, Stepped time.Time
	Step                    *int64
}

// quietAfter is how long a running job may say nothing before a page points it out.
const quietAfter = 5 * time.Minute

// stateOf also gives a rank, which is lowest for what most needs a look.
func (v Visit) stateOf(j RunningJob) (state string, rank int) {
	switch quiet := v.Now.Sub(j.Heard); {
	case j.IsHung:
		return "hung", 0
	case j.IsQueued:
		return "queued", 3
	case quiet > quietAfter:
		return "silent for " + human.Duration(quiet), 1
	default:
		return "running", 2
	}
}

func countHung(jobs []RunningJob) (count int) {
	for _, j := range jobs {
		if j.IsHung {
			count++
		}
	}
	return count
}

func (v Visit) runningPanel(f LiveFleet) page.Panel {
	const maxRows = 500
	jobs := slices.SortedFunc(slices.Values(f.Running), func(a, b RunningJob) int {
		_, rankOfA := v.stateOf(a)
		_, rankOfB := v.stateOf(b)
		return cmp.Or(rankOfA-rankOfB, b.Accelerators-a.Accelerators, cmp.Compare(a.Name, b.Name))
	})
	g := page.NewGrid("Job", ">Accelerators", ">Age", ">Step", ">Since the step", "State")
	g.PageRows = 10
	since := func(at time.Time) string { return human.Duration(max(v.Now.Sub(at), 0).Round(time.Second)) }
	for _, j := range jobs[:min(len(jobs), maxRows)] {
		accelerators := page.Unknown
		stepped := ""
		if j.Accelerators > 0 {
			accelerators = human.Count(j.Accelerators)
		}
		if !j.Stepped.IsZero() {
			stepped = since(j.Stepped)
		}
		var tone page.Tone
		if j.IsHung {
			tone = page.Bad
		}
		state, _ := v.stateOf(j)
		g.Rows = append(g.Rows, []string{j.Name, accelerators, since(j.Started), page.Known(j.Step, human.Count), stepped, state})
		g.Links = append(g.Links, page.Address{Path: JobPath(j.ID), Query: v.Query}.Only("timezone").String())
		g.Labels = append(g.Labels, j.Labels)
		g.Tones = append(g.Tones, tone)
	}
	if left := len(jobs) - len(g.Rows) + f.MoreRunning; left > 0 {
		g.Note = "Up to " + human.Count(left) + " more are not shown."
	}
	return page.Panel{Title: "Running now", Grid: g}
}
