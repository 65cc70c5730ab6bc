package infer

import (
	"errors"
	"fmt"
	"slices"

	"chiphours/internal/human"
	"chiphours/internal/logs/format"
)

var timerWords = map[string]string{
	elapsedGroup: "a running total",
	meanGroup:    "each epoch's mean step",
	lapGroup:     "each line's duration",
	secondsGroup: "the seconds per step",
	rateGroup:    "the steps per second",
	ownGroup:     "the logged steps' own lengths",
}

func (l *log) summary(p profile) string {
	s := l.source
	return fmt.Sprintf("steps from %s, times from %s; %s", s.describeSteps(), s.describeTimes(), s.describeMarks(p))
}

func (s *source) describeSteps() string {
	var steps string
	name := s.step.stepName()
	switch {
	case s.isBar():
		steps = "a progress bar"
	case !s.isNumbered():
		steps = "lines with no count, one each"
	case s.step == nil:
		steps = "the epochs"
	case name == "":
		steps = "a count"
	default:
		steps = fmt.Sprintf("%q", name)
	}
	hasSeveralBars := s.isBar() && len(s.mainBar.runs) > 1
	if hasSeveralBars || s.isByStep() && s.perEpoch {
		steps += " within epochs"
	}
	return steps
}

// stepName returns the word for steps that a field is called by, or "". The field may be nil.
func (f *field) stepName() string {
	if f == nil || !f.names(stepWords) {
		return ""
	}
	for _, w := range slices.Backward(slices.Concat(f.label, f.suffix)) {
		if stepWords[w] {
			return w
		}
	}
	return ""
}

func (s *source) describeTimes() string {
	switch {
	case s.quality == byTimestamp:
		return "timestamps"
	case s.quality == byTotal:
		return "the length of the whole training"
	case s.isBar():
		return "its clock"
	default:
		return timerWords[s.timer.group]
	}
}

func (s *source) describeMarks(p profile) string {
	barShowsThem := s.isBar() && s.mainBar.timesValidation()
	evaluations := p.has("phase_progress") || p.has("phase_start") || barShowsThem
	switch saves := p.has("save_end"); {
	case evaluations && saves:
		return "evaluations and saves are marked"
	case evaluations:
		return "evaluations are marked, but no saves"
	case saves:
		return "saves are marked, but any evaluation counts as productive"
	default:
		return "any evaluation or save counts as productive"
	}
}

// refusal says what a log has, and what it lacks.
func (l *log) refusal(timeless *source) error {
	if timeless != nil {
		return fmt.Errorf("training steps or epochs are counted on %s, but %w", human.Plural(timeless.lines, "line"), format.ErrNoClock)
	}
	const lacks = "but nothing shows training: no loss is printed with them, and no label says training or epoch"
	if len(l.bars) > 0 {
		return errors.New("it has progress bars, " + lacks)
	}
	for _, t := range l.templates {
		if len(t.rows) > 2 && t.findCounts().step != nil {
			if t.isEvaluation() {
				return errors.New("it counts the steps of an evaluation, but none of training")
			}
			return errors.New("it has lines that count, " + lacks)
		}
	}
	return ErrNothingCounts
}
