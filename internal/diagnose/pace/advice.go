package pace

import (
	"cmp"
	"fmt"
	"slices"

	"chiphours/internal/human"
	"chiphours/internal/ledger"
	"chiphours/internal/ledger/advice"
)

// Advice says what to do about each loss in some totals of the analysis.
func (a *Analysis) Advice(t Totals) (all []advice.Advice) {
	add := func(item advice.Advice, loss Loss) {
		item.Saved = new(t.Losses[loss].Time)
		item.Hours = t.Losses[loss].Hours
		all = append(all, item)
	}
	if len(t.Slowdowns) > 0 {
		add(slowdownAdvice(t.Slowdowns), Slowdown)
	}
	if len(t.Pauses) > 0 {
		add(pauseAdvice(t), Pause)
	}
	if t.Losses[DataWait].Time > 0 {
		add(waitAdvice(t), DataWait)
	}
	if t.Losses[Unsaved].Time > 0 && !a.ledger.WasWarned(len(a.ledger.Attempts)-1) {
		add(unsavedAdvice(a.ledger), Unsaved)
	}
	return all
}

func slowdownAdvice(stretches []Stretch) advice.Advice {
	worst := slices.MaxFunc(stretches, func(a, b Stretch) int { return cmp.Compare(a.Lost, b.Lost) })
	item := advice.Advice{
		Kind:  "fix_slowdown",
		Title: "Find what slowed the job down at step " + human.Count(worst.Step),
	}
	causes := "A sudden one is often a throttled accelerator, a slow node or link, or another job on the same storage."
	if worst.Initial {
		item.Title = fmt.Sprintf("Find why attempt %d began slowly", worst.Attempt+1)
		causes = "A slow start is often a cold cache or, after a restart, a slower node."
	} else if worst.Creeping {
		item.Title = "Find why the steps grow slower from step " + human.Count(worst.Step)
		causes = "A creeping one is often a leak, fragmented memory or garbage collection, which a restart resets."
	}
	item.Assumptions = fmt.Sprintf("If steps kept the best pace that the job sustained: %s, not %s. %s",
		human.Duration(worst.Best), human.Duration(worst.StepTime), causes)
	if len(stretches) > 1 {
		item.Assumptions += fmt.Sprintf(" The saving is that of all %s slowdowns.", human.Count(len(stretches)))
	}
	if slices.ContainsFunc(stretches, func(s Stretch) bool { return s.Doubtful }) {
		item.Assumptions += " The logs do not give the batch; if it grew, this is no loss."
	}
	return item
}

func pauseAdvice(t Totals) advice.Advice {
	item := advice.Advice{
		Kind: "remove_pauses", Title: "Find what pauses the steps",
		Assumptions: "The steps around them show what those steps should take. " +
			"Look at storage, garbage collection, recompilation, and work that the logs do not mark.",
	}
	if t.PauseEvery > 0 {
		item.Title = "Remove the pause every " + human.Plural(t.PauseEvery, "step")
		item.Assumptions = "If none of it is needed. Look for what has that period: a loader that restarts with each " +
			"epoch (PyTorch: persistent_workers), or a save or evaluation that the logs do not mark."
	}
	return item
}

func waitAdvice(t Totals) advice.Advice {
	item := advice.Advice{
		Kind: "feed_faster", Title: "Load data ahead of the steps",
		Assumptions: "If more loader workers, prefetching or faster storage hid every wait.",
	}
	if t.WaitIsBound {
		item.Assumptions += " The device may have been busy during some, so this is an upper bound."
	}
	return item
}

func unsavedAdvice(l *ledger.Ledger) advice.Advice {
	return advice.Advice{
		Kind: "save_more_often", Title: "Save more often, or when the job fails",
		Assumptions: fmt.Sprintf("If a checkpoint held the %s that the next attempt must redo. This is an upper bound.",
			human.Plural(*l.StepsUnsaved, "unsaved step")),
	}
}
