package textlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format/textlog/pattern"
	"chiphours/internal/stamp"
)

// Rule gives a meaning to the lines that match a pattern.
type Rule struct {
	Event string `yaml:"event"`
	Match string `yaml:"match"`
	// Also are further patterns, whose groups are read where they match.
	Also []string `yaml:"also"`
	// Unless is a pattern that rules a line out.
	Unless string `yaml:"unless"`
	// Weak rules count only in a file in which another rule of the profile matches.
	Weak bool `yaml:"weak"`
	// Bar says that the line is a progress bar, which gives the step, the total and the time.
	Bar bool `yaml:"bar"`
	// Totals, if there are any, are those that the line's total must be one of.
	Totals []int64 `yaml:"totals"`
	// PerEpoch says that the step may begin again in each epoch.
	PerEpoch bool `yaml:"per_epoch"`
	// StepsPerEpoch is how many steps a line with no step stands for, or an epoch has whose lines give no total.
	StepsPerEpoch int64 `yaml:"steps_per_epoch"`
	// Unit is that of a length that is a bare number.
	Unit string `yaml:"unit"`

	// Sign is what a clue shows. A Partial one has none, and only names the node or rank of the clue on the next lines.
	Sign    string `yaml:"sign"`
	Partial bool   `yaml:"partial"`

	Step       *int64 `yaml:"step"`
	StepOffset int64  `yaml:"step_offset"`
	Phase      string `yaml:"phase"`
	Name       string `yaml:"name"`
	Cause      string `yaml:"cause"`
	Origin     string `yaml:"origin"`
	Tier       string `yaml:"tier"`
	Timing     `yaml:",inline"`
	// Released says that the end is the scheduler's notice that it takes the accelerators back.
	Released bool `yaml:"released"`

	profile     *Profile
	action      action
	patterns    []*pattern.Pattern
	unlessNeeds needs
	unless      *pattern.Pattern
	unit        time.Duration
	phase       event.Phase
	cause       event.Cause
	sign        event.Sign
	origin      event.Origin
	tier        event.Tier
	// bar says that the step lines are redrawn, as a progress bar is.
	bar bool
	// unnumbered says that the step lines have no step, so that they must be counted.
	unnumbered bool
	// inLoop says that the step lines mean something only as part of their loop.
	inLoop bool
	// implied marks the rule of what no line says, but the lines around it show.
	implied bool
}

type action uint8

const (
	setting action = iota
	jobStart
	loopStart
	resume
	stepStart
	stepEnd
	phaseStart
	phaseEnd
	phaseProgress
	epochStart
	epochEnd
	saveStart
	saveEnd
	saveTime
	restoreStart
	restoreEnd
	restoreTime
	fault
	jobEnd
	showsClue
)

var actionNames = []string{
	"setting", "job_start", "loop_start", "resume", "step_start", "step_end", "phase_start", "phase_end",
	"phase_progress", "epoch_start", "epoch_end",
	"save_start", "save_end", "save_time", "restore_start", "restore_end", "restore_time", "fault", "job_end", "clue",
}

var groupNames = slices.Concat([]string{
	"step", "total", "epoch", "epochs", "seconds", "ms", "rate", "own", "mean", "lap", "elapsed", "uptime", "start", "time", "name", "directory",
	"accelerators", "card_share", "job", "job_id", "run", "cause", "cluster", "node", "launch", "derived", "data_wait_ms",
	"accelerator_model", "sequence_length", "rank", "local_rank",
}, event.SeriesNames[:])

// loopLengthGroups give lengths that date a step only together with the lines before it.
var loopLengthGroups = []string{"elapsed", "lap", "own", "mean", "rate"}

// isStart holds for the lines that may announce an attempt's first step.
func (a action) isStart() bool { return a == jobStart || a == loopStart || a == resume }

func (a action) isStep() bool    { return a == stepStart || a == stepEnd }
func (a action) isSave() bool    { return a >= saveStart && a <= saveTime }
func (a action) isRestore() bool { return a >= restoreStart && a <= restoreTime }

func (r *Rule) compile(p *Profile) error {
	i := slices.Index(actionNames, r.Event)
	if i < 0 {
		return fmt.Errorf("unknown event %q (known: %s)", r.Event, strings.Join(actionNames, ", "))
	}
	r.profile, r.action, r.Name = p, action(i), strings.ToLower(r.Name)
	groups, err := r.compilePatterns()
	if err != nil {
		return err
	}
	var errs [5]error
	r.phase, errs[0] = event.ParsePhase(r.Phase)
	r.cause, errs[1] = event.ParseCause(r.Cause)
	r.origin, errs[2] = event.ParseOrigin(r.Origin)
	r.tier, errs[3] = event.ParseTier(r.Tier)
	r.sign, errs[4] = event.ParseSign(r.Sign)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	drawsLikeBar := r.Bar || groups["elapsed"] && !p.Loop
	r.bar = r.action.isStep() && drawsLikeBar
	hasStep := groups["step"] || r.Step != nil
	r.unnumbered = r.action == stepEnd && !r.Bar && !hasStep
	timedAsLoop := slices.ContainsFunc(loopLengthGroups, func(name string) bool { return groups[name] })
	countedAsLoop := r.Bar || r.PerEpoch || r.unnumbered
	needsLoop := p.Loop || countedAsLoop || timedAsLoop
	r.inLoop = r.action == stepEnd && needsLoop
	r.unit = stamp.Unit([]byte(cmp.Or(r.Unit, "s")))
	if r.phase == event.NoPhase && (r.Name != "" || groups["name"]) {
		r.phase = event.Custom
	}
	hasBar := slices.ContainsFunc(p.Rules, func(other *Rule) bool { return other.Bar })
	countsByEpoch := groups["epoch"] || r.StepsPerEpoch != 0
	canBeCounted := countsByEpoch || p.Loop || hasBar
	hasLength := groups["seconds"] || groups["ms"]
	switch {
	case (r.action == stepStart || r.action == resume) && !hasStep:
		return fmt.Errorf(`%s needs a group such as (?P<step>\d+)`, r.Event)
	case r.unnumbered && !canBeCounted:
		return fmt.Errorf(`%s needs a group such as (?P<step>\d+), or (?P<epoch>\d+)`, r.Event)
	case r.unit == 0:
		return fmt.Errorf("unknown unit %q (known: us, ms, s, min, h)", r.Unit)
	case r.StepsPerEpoch < 0 || r.StepsPerEpoch > maxEpochSteps:
		return errors.New("steps_per_epoch must be between 1 and 10^9")
	case r.action >= phaseStart && r.action <= phaseProgress && r.phase == event.NoPhase:
		return fmt.Errorf("%s needs a phase, or a name for a custom one", r.Event)
	case (r.action == saveTime || r.action == restoreTime) && !hasLength:
		return fmt.Errorf("%s needs a group named seconds or ms", r.Event)
	case r.action == showsClue && r.sign == event.NoSign && !r.Partial:
		return errors.New("clue needs a sign")
	case r.action == fault && r.cause == event.NoCause && !groups["cause"]:
		return errors.New("fault needs a cause")
	}
	return nil
}

func (r *Rule) compilePatterns() (groups map[string]bool, err error) {
	if r.Match == "" {
		return nil, errors.New("match is missing")
	}
	groups = map[string]bool{}
	for _, text := range append([]string{r.Match}, r.Also...) {
		compiled, err := pattern.Compile(text)
		if err != nil {
			return nil, err
		}
		for _, name := range compiled.SubexpNames() {
			groups[name] = true
			if name != "" && !slices.Contains(groupNames, name) {
				return nil, fmt.Errorf("unknown group %q (known: %s)", name, strings.Join(groupNames, ", "))
			}
		}
		r.patterns = append(r.patterns, compiled)
	}
	if r.Unless != "" {
		if r.unless, err = pattern.Compile(r.Unless); err != nil {
			return nil, err
		}
		r.unlessNeeds = needsOf(r.Unless)
	}
	return groups, nil
}
