// Package advice says what to change in a run, and estimates the time that each
// change would have saved. The estimates overlap, so they do not add up.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/ledger"
	"chiphours/internal/stats"
)

// Advice is one change.
type Advice struct {
	// Kind is a name that programs can rely on.
	Kind  string
	Title string
	// Saved is nil where the run does not show enough to estimate it.
	Saved *time.Duration
	// Hours are the accelerator-hours that it saves, or zero if those are not known.
	Hours       float64
	Assumptions string
	// Interval is the best work between saves, for the kind "checkpoint_interval".
	Interval time.Duration
	// during is the category whose accelerators the saved time is taken to hold.
	during ledger.Category
}

const (
	// minFailures is the fewest from which a failure rate is estimated.
	minFailures = 3
	// asyncFactor is how many times shorter the blocking part of an asynchronous save is assumed to be.
	asyncFactor = 10
	// watchdog is how soon a hang is assumed to be caught.
	watchdog = 5 * time.Minute
	// A saving under the total divided by negligible is not worth a line.
	negligible = 1000
)

type run struct {
	*ledger.Ledger
	totals ledger.Totals
	// saves are those with a known duration, and save their median.
	saves []ledger.Checkpoint
	save  time.Duration
	mtbf  time.Duration
}

// For returns the advice for part of a ledger, the largest saving first. A
// non-zero mtbf replaces the run's own mean time between failures. Advice
// from elsewhere is ranked with the rest.
func For(l *ledger.Ledger, totals ledger.Totals, mtbf time.Duration, more ...Advice) (all []Advice) {
	r := run{Ledger: l, totals: totals, mtbf: mtbf}
	var lengths []time.Duration
	for _, c := range totals.Checkpoints {
		if c.Kind == event.Save && c.Timing != event.Unknown {
			r.saves, lengths = append(r.saves, c), append(lengths, c.Length())
		}
	}
	r.save = stats.Median(lengths)
	advisers := []func() *Advice{
		r.interval, r.saveOnNotice, r.asyncSaves, r.fasterRestart, r.cachedCompilation, r.catchHangs, r.stopDiverged,
	}
	for _, advise := range advisers {
		a := advise()
		if a == nil {
			continue
		}
		if a.Saved != nil {
			a.Hours = a.Saved.Hours() * r.cardsDuring(a.during)
		}
		all = append(all, *a)
	}
	all = slices.DeleteFunc(append(all, more...), func(a Advice) bool {
		return a.Saved != nil && a.Interval == 0 && *a.Saved <= totals.Total/negligible
	})
	unknown := new(time.Duration(-1))
	slices.SortStableFunc(all, func(a, b Advice) int {
		return cmp.Or(cmp.Compare(b.Hours, a.Hours), cmp.Compare(*cmp.Or(b.Saved, unknown), *cmp.Or(a.Saved, unknown)))
	})
	return all
}

// failures counts the ends that came without a last save.
func (r run) failures() (count int) {
	for _, d := range r.totals.Disruptions {
		if !r.Attempts[d.Attempt].Clean && r.Attempts[d.Attempt].LastStep != nil {
			count++
		}
	}
	return count
}

// workBetweenSaves is the median step time from one save of an attempt to its next.
func (r run) workBetweenSaves() time.Duration {
	var gaps []time.Duration
	for i := 1; i < len(r.saves); i++ {
		sums := r.Timeline.Sum(event.Interval{Start: r.saves[i-1].End, End: r.saves[i].Start})
		if work := stepping(sums); work > 0 && sums[ledger.Recovery]+sums[ledger.ElasticReinit] == 0 {
			gaps = append(gaps, work)
		}
	}
	return stats.Median(gaps)
}

func (r run) interval() *Advice {
	if r.save == 0 {
		return nil
	}
	a := &Advice{Kind: "checkpoint_interval", during: ledger.Productive}
	spent := r.totals.Time
	failures := r.failures()
	mtbf := r.mtbf
	source := "as given"
	if mtbf == 0 && failures < minFailures {
		a.Title = fmt.Sprintf("Too few failures (%d) to estimate the best checkpoint interval; give --mtbf to get one", failures)
		a.Assumptions = fmt.Sprintf("A failure rate is estimated from %d failures or more.", minFailures)
		return a
	} else if mtbf == 0 {
		exposed := stepping(spent) + spent[ledger.CheckpointSave] + spent[ledger.Custom]
		mtbf = max(exposed/time.Duration(failures), time.Second)
		source = fmt.Sprintf("from this run's %d", failures)
	}
	model := Model{Save: r.save.Seconds(), MTBF: mtbf.Seconds()}
	best := model.Daly()
	a.Interval = seconds(best)
	a.Title = "Save every " + human.Seconds(best)
	if ideal := r.IdealStepTime(); ideal > 0 {
		a.Title += fmt.Sprintf(" (about %s)", human.Plural(max(int64(a.Interval/ideal), 1), "step"))
	}
	a.Assumptions = fmt.Sprintf("Daly's interval (Young's is %s) for saves that block %s, the median, and failures at random every %s, %s.",
		human.Seconds(model.Young()), human.Duration(r.save), human.Duration(mtbf), source)
	if now := r.workBetweenSaves(); now > 0 {
		// The model can expect a longer run than the real one, but not save more than was lost.
		saved := spent[ledger.Productive].Seconds() * (1/model.Goodput(now.Seconds()) - 1/model.Goodput(best))
		if r.mtbf == 0 {
			saved = min(saved, (spent[ledger.LostProgress] + spent[ledger.CheckpointSave]).Seconds())
		} else {
			a.Assumptions += " The saving is for this much work at that failure rate, so it can be more than this run lost."
		}
		a.Saved = new(seconds(max(min(saved, r.totals.Total.Seconds()), 0)))
		a.Title += ", not every " + human.Duration(now)
	}
	return a
}

func seconds(s float64) time.Duration {
	return time.Duration(s * float64(time.Second)).Round(time.Microsecond)
}

func (r run) saveOnNotice() *Advice {
	var saved time.Duration
	for _, d := range r.totals.Disruptions {
		if r.WasWarned(d.Attempt) {
			saved += max(d.LostWork-r.save, 0)
		}
	}
	assumptions := "The scheduler signals early enough for one save (Slurm: sbatch --signal)."
	if last := len(r.Attempts) - 1; r.State == ledger.Interrupted && r.WasWarned(last) && r.StepsUnsaved != nil && r.totals.End == r.End {
		unsaved := min(float64(*r.StepsUnsaved)*r.IdealStepTime().Seconds(), r.totals.Time[ledger.Productive].Seconds())
		if redo := seconds(unsaved) - r.save; redo > 0 {
			saved += redo
			assumptions += fmt.Sprintf(" It counts the %s that the next attempt must redo.", human.Plural(*r.StepsUnsaved, "unsaved step"))
		}
	}
	return &Advice{
		Kind: "save_on_notice", Title: "Save a checkpoint before the time limit or preemption",
		Saved: &saved, during: ledger.LostProgress, Assumptions: assumptions,
	}
}

func (r run) asyncSaves() *Advice {
	var blocked time.Duration
	// A job that saves asynchronously must still wait for the last save before it stops.
	anyAsync := slices.ContainsFunc(r.saves, func(c ledger.Checkpoint) bool { return c.Async })
	for _, c := range r.saves {
		mustWait := anyAsync && r.followsLastStep(c)
		if !c.Async && !mustWait {
			blocked += c.Length()
		}
	}
	blocked = min(blocked, r.totals.Time[ledger.CheckpointSave])
	return &Advice{
		Kind: "async_saves", Title: "Save asynchronously", Saved: new(blocked - blocked/asyncFactor), during: ledger.CheckpointSave,
		Assumptions: fmt.Sprintf("The saves are synchronous, as far as the log shows, and would block 1/%d as long.", asyncFactor),
	}
}

// followsLastStep reports whether no step came after a checkpoint in its attempt.
func (r run) followsLastStep(c ledger.Checkpoint) bool {
	i := sort.Search(len(r.Attempts), func(i int) bool { return r.Attempts[i].Start > c.Start }) - 1
	return i >= 0 && r.Attempts[i].LastStepEvent.Time <= c.Start
}

func (r run) fasterRestart() *Advice {
	var restarts []time.Duration
	var sum time.Duration
	for _, d := range r.totals.Disruptions {
		var down time.Duration
		for c, length := range d.Downtime {
			// Time in which the job held no accelerators is not the restart's to save.
			switch c := ledger.Category(c); {
			case c == ledger.Queue || c == ledger.Recovery && r.Attempts[d.Attempt].Released:
			case c != ledger.ProgramStartup && c != ledger.Stall:
				down += length
			}
		}
		sum += down
		if d.Attempt+1 < len(r.Attempts) && r.Attempts[d.Attempt+1].LastStep != nil {
			restarts = append(restarts, down)
		}
	}
	a := &Advice{Kind: "faster_restart", Title: "Restart faster", during: ledger.Productive}
	var fastest time.Duration
	if len(restarts) > 0 {
		fastest = slices.Min(restarts)
	}
	if saved := sum - fastest*time.Duration(len(restarts)); len(restarts) > 1 && saved > sum/2 {
		a.Saved = &saved
		a.Assumptions = fmt.Sprintf("If every restart took %s, as the fastest did; queueing and compilation aside.", human.Duration(fastest))
	} else {
		a.Saved = new(sum / 2)
		a.Assumptions = fmt.Sprintf("If the %s spent restarting were halved; queueing and compilation aside.", human.Duration(sum))
	}
	a.Saved = new(min(*a.Saved, r.totals.Total-r.totals.Time[ledger.Productive]))
	return a
}

func (r run) cachedCompilation() *Advice {
	var saved time.Duration
	for _, d := range r.totals.Disruptions {
		saved += d.Downtime[ledger.ProgramStartup]
	}
	return &Advice{
		Kind: "cached_compilation", Title: "Keep a compilation cache across restarts",
		Saved: new(min(saved, r.totals.Time[ledger.ProgramStartup])), during: ledger.ProgramStartup,
		Assumptions: "The slow first step after each restart is taken to be all compilation, so this is an upper bound.",
	}
}

func (r run) catchHangs() *Advice {
	var saved time.Duration
	for _, bounds := range r.totals.Counted {
		if r.totals.Time[ledger.Stall] == 0 {
			break
		}
		for s := range r.Timeline.Within(bounds) {
			if s.Category == ledger.Stall && r.endsAttempt(s.End) {
				saved += max(s.Length()-watchdog, 0)
			}
		}
	}
	return &Advice{
		Kind: "catch_hangs", Title: "Stop a hung job sooner", Saved: &saved, during: ledger.Stall,
		Assumptions: fmt.Sprintf("If a watchdog ended, after %g minutes, each hang that the job never came out of.", watchdog.Minutes()),
	}
}

func (r run) stopDiverged() *Advice {
	if r.Divergence == nil {
		return nil
	}
	return &Advice{
		Kind: "stop_diverged", Title: "Stop the job when its loss is no longer finite",
		Saved: new(r.totals.Time[ledger.Diverged]), during: ledger.Diverged,
		Assumptions: fmt.Sprintf("It stops at step %s, where the loss or gradient stopped being finite. "+
			"Resume from a checkpoint before that step, since later ones hold nothing of use.", human.Count(r.Divergence.Step)),
	}
}

// stepping is the time in steps, whatever became of them.
func stepping(spent ledger.ByCategory[time.Duration]) time.Duration {
	return spent[ledger.Productive] + spent[ledger.Diverged] + spent[ledger.LostProgress]
}

// cardsDuring is the mean number held in a category or, if that has no time, whenever the job had any.
func (r run) cardsDuring(c ledger.Category) float64 {
	hours := r.totals.AcceleratorHours
	if hours == nil || r.totals.Allocated == 0 {
		return 0
	}
	if r.totals.Time[c] > 0 {
		return hours[c] / r.totals.Time[c].Hours()
	}
	var all float64
	for _, h := range hours {
		all += h
	}
	return all / r.totals.Allocated.Hours()
}

func (r run) endsAttempt(at event.Time) bool {
	_, found := slices.BinarySearchFunc(r.Attempts, at, func(a ledger.Attempt, at event.Time) int { return cmp.Compare(a.End, at) })
	return found
}
