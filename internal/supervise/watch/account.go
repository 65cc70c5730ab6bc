package watch

import (
	"slices"

	"chiphours/internal/diagnose"
	"chiphours/internal/ledger"
	"chiphours/internal/logs"
	"chiphours/internal/report"
	"chiphours/internal/segment/merge"
)

// Account is what a report would say of the run, and of its last attempt.
type Account struct {
	LastStep *int64
	// Failure is nil if the attempt has not failed. Way is the type of its exception, if it has one.
	Failure *report.Failure
	Way     string
	// Killed says that a process was lost to SIGKILL, which the kind does not tell.
	Killed bool

	ElapsedSeconds                   float64
	GoodputPercent, EffectivePercent *float64
	// Cards is how many accelerators it holds, or zero.
	Cards           float64
	DivergedAtStep  *int64
	DivergedSeconds float64
	// Slowdown is the one that the attempt is in now, or nil.
	Slowdown *report.Slowdown
}

func accountOf(contents *logs.Contents, launch string) *Account {
	isOurs := func(m logs.Member) bool { return slices.Contains(m.Launches, launch) }
	members := slices.DeleteFunc(slices.Clone(contents.Loose), func(m logs.Member) bool { return !isOurs(m) })
	for _, job := range contents.Jobs {
		if slices.ContainsFunc(job.Members, isOurs) {
			members = append(members, job.Members...)
		}
	}
	merged := merge.Segments((&logs.Job{Members: members}).Segments())
	l := ledger.Compute(merged.Events, merged.Series, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
	if l == nil || len(l.Attempts) == 0 {
		return nil
	}
	j := report.NewJob(report.Subject{Ledger: l}, report.Options{})
	last := len(l.Attempts) - 1
	attempt := &l.Attempts[last]
	a := &Account{
		LastStep:         attempt.LastStep,
		ElapsedSeconds:   l.Length().Seconds(),
		GoodputPercent:   j.GoodputPercent,
		EffectivePercent: j.EffectiveGoodputPercent,
		Cards:            attempt.Cards(),
	}
	if f := diagnose.Failures(l, diagnose.Outside{})[last]; f != nil && len(j.Attempts) > 0 {
		a.Failure = j.Attempts[len(j.Attempts)-1].Failure
		a.Way = f.Cause.Value
		a.Killed = f.WasKilled()
	}
	if d := l.Divergence; d != nil && d.Attempt == last {
		a.DivergedAtStep = &d.Step
		a.DivergedSeconds = l.End.Sub(d.At).Seconds()
	}
	a.Slowdown = j.OngoingSlowdown()
	return a
}
