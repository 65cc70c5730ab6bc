package supervise

import (
	"fmt"
	"math"
	"path/filepath"
	"time"

	"chiphours/internal/diagnose"
	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/notify"
	"chiphours/internal/supervise/policy"
	"chiphours/internal/supervise/watch"
)

// tell sends a notice. Of the tasks that share a log, only the first tells of what they all know.
func (s *supervisor) tell(n notify.Notice, account *watch.Account) {
	if s.options.Notify == nil || !s.job.isFirstTask() && len(n.Ranks) == 0 {
		return
	}
	n.Job = s.job.name
	n.Attempt = s.attempt
	n.Text = mask(s.job.name + ": " + n.Text)
	n.Function = mask(n.Function)
	if account != nil && n.Step == nil {
		n.Step = account.LastStep
	}
	s.options.Notify.Send(n)
}

// say tells, and warns on standard error too.
func (s *supervisor) say(n notify.Notice, account *watch.Account) {
	s.options.Warn(mask(n.Text))
	s.tell(n, account)
}

// withCost adds what some time cost to a notice and its text.
func withCost(n notify.Notice, seconds float64, account *watch.Account) notify.Notice {
	if account == nil {
		return n.WithCost(seconds, 0)
	}
	return n.WithCost(seconds, account.Cards)
}

func afterStep(account *watch.Account) string {
	if account == nil || account.LastStep == nil {
		return ""
	}
	return " The last step was " + human.Count(*account.LastStep) + "."
}

func (s *supervisor) tellOfHang(h *hang, account *watch.Account) {
	n := notify.Notice{Event: "hang", Kind: event.Hang.String(), Function: h.Function}
	for _, rank := range h.Ranks {
		n.Ranks = append(n.Ranks, int32(rank))
	}
	if h.Function != "" && s.job.node != "" {
		n.Nodes = []string{s.job.node}
	}
	n.Text = "The job hung"
	if len(n.Ranks) > 0 {
		n.Text = diagnose.Subject(n.Ranks, n.Nodes) + " hung"
	} else if len(n.Nodes) > 0 {
		n.Text = "The job on " + s.job.node + " hung"
	}
	if h.Function != "" {
		n.Text += fmt.Sprintf(" in %s (%s:%d)", h.Function, filepath.Base(h.File), h.Line)
	}
	n.Text += fmt.Sprintf(", and is being stopped after %s with no step.", human.Duration(h.silence))
	// A rank that crashed is the cause, and those that linger are only its victims.
	if account != nil && account.Failure != nil && account.Failure.Kind != n.Kind {
		f := account.Failure
		n.Kind = f.Kind
		n.Ranks = f.Ranks
		n.Nodes = f.Nodes
		n.Text = f.Summary
	}
	n.Text += afterStep(account)
	n = withCost(n, h.silence.Seconds(), account)
	if h.Folder != "" {
		n.Text += " The evidence is in " + h.Folder + "."
	}
	s.say(n, account)
}

func (s *supervisor) tellOfSilence(silence time.Duration, reason string, account *watch.Account) {
	n := notify.Notice{Event: "silence"}
	n.Text = fmt.Sprintf("There has been no step for %s, so the job may have hung. It is left running, since %s.%s",
		human.Duration(silence), reason, afterStep(account))
	s.say(n, account)
}

func (s *supervisor) tellOfFailure(o outcome, account *watch.Account) {
	n := notify.Notice{Event: "failure", Kind: diagnose.Unknown}
	n.Text = fmt.Sprintf("The command exited with status %d.", o.exit.Status)
	if account != nil && account.Failure != nil {
		f := account.Failure
		n.Kind = f.Kind
		n.Ranks = f.Ranks
		n.Nodes = f.Nodes
		n.Text = f.Summary + " " + n.Text + afterStep(account)
		if f.LostSeconds != nil {
			n = withCost(n, *f.LostSeconds, account)
		}
	}
	s.tell(n, account)
}

func (s *supervisor) tellOfRestart(ending policy.Ending, wait time.Duration, account *watch.Account) {
	n := notify.Notice{Event: "restart", Kind: ending.Kind}
	n.Text = fmt.Sprintf("Restart %d of %d comes in %s.", s.attempt, s.options.Restarts, human.Duration(wait))
	if account != nil && account.Failure != nil {
		n.Text += " " + account.Failure.Summary
	}
	s.say(n, account)
}

func (s *supervisor) tellOfGivingUp(ending policy.Ending, reason string, account *watch.Account) {
	n := notify.Notice{Event: "giving_up", Kind: ending.Kind}
	n.Text = fmt.Sprintf("Giving up after %s, since %s.", human.Plural(s.attempt, "attempt"), reason)
	if account != nil && account.Failure != nil {
		n.Text += " " + account.Failure.Summary
	}
	s.say(n, account)
}

func (s *supervisor) tellOfEnd(exit Exit, account *watch.Account) {
	n := notify.Notice{Event: "end"}
	n.Text = fmt.Sprintf("The command ended with status %d, after %s.", exit.Status, human.Plural(s.attempt, "attempt"))
	if account != nil && account.GoodputPercent != nil && account.EffectivePercent != nil {
		n.Text += fmt.Sprintf(" Over %s, goodput was %s and effective goodput %s.", human.Seconds(account.ElapsedSeconds),
			human.Percent(*account.GoodputPercent), human.Percent(*account.EffectivePercent))
		const whole = 100
		n.LostSeconds = new(math.Round(account.ElapsedSeconds * (1 - *account.EffectivePercent/whole)))
	}
	s.tell(n, account)
}

// lasting is how much a slowdown must have cost to be worth a notice.
const lasting = 30 * time.Second

// tellOfPace tells once of an attempt's divergence, and once of each slowdown.
func (s *supervisor) tellOfPace(account *watch.Account) {
	if account == nil {
		return
	}
	if step := account.DivergedAtStep; step != nil && s.toldOfDivergence != s.attempt {
		s.toldOfDivergence = s.attempt
		n := notify.Notice{Event: "divergence", Kind: event.Numerical.String(), Step: step}
		n.Text = fmt.Sprintf("The loss has not been finite since step %s.", human.Count(*step))
		s.tell(withCost(n, account.DivergedSeconds, account), account)
	}
	slow := account.Slowdown
	if slow == nil || slow.LostSeconds < lasting.Seconds() {
		s.toldOfSlowdown = s.toldOfSlowdown && slow != nil
		return
	}
	if !s.toldOfSlowdown {
		s.toldOfSlowdown = true
		n := notify.Notice{Event: "slowdown", Step: &slow.FirstStep}
		n.Text = fmt.Sprintf("Since step %s, a step takes %s, against %s before.",
			human.Count(slow.FirstStep), human.Seconds(slow.StepSeconds), human.Seconds(slow.BestStepSeconds))
		s.tell(withCost(n, slow.LostSeconds, account), account)
	}
}
