package infer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// timer is a field that gives a length of time, and the group of a profile that says of what.
type timer struct {
	*field
	group string
	// caveat names the other reading, if the log cannot rule it out.
	caveat string
}

// The groups that give a length, as docs/profiles.md defines them.
const (
	elapsedGroup = "elapsed"
	uptimeGroup  = "uptime"
	meanGroup    = "mean"
	lapGroup     = "lap"
	secondsGroup = "seconds"
	rateGroup    = "rate"
	ownGroup     = "own"
)

// The ranks of a field as a timer, from the least trusted.
const (
	noTimer = iota
	coarseTimer
	rateTimer
	vagueTimer
	stepTimer
	lapTimer
	trainingLapTimer
	runningMeanTimer
	runningTotalTimer
)

// name has a rule read the timer.
func (t *timer) name(named groups, r *rule) {
	named[t.field] = t.group
	r.Unit = t.unit()
}

// findTimer returns the field that best tells how long the template's steps took; nil if there is none.
func (l *log) findTimer(t *template, c counts) *timer {
	var best *timer
	bestRank := noTimer
	for i, f := range t.fields {
		isMeanOfLast := i > 0 && t.fields[i-1].mean == f
		timesEvaluation := evalWords.has(f.label) && !t.isEvaluation()
		if isMeanOfLast || timesEvaluation {
			continue
		}
		found, rank := l.asTimer(t, f, c)
		// Of two alike, the longer is the whole and the shorter a part.
		isLongerLap := found.group == lapGroup && rank == bestRank && f.seconds() > best.seconds()
		if rank > bestRank || isLongerLap {
			best = &found
			bestRank = rank
		}
	}
	return best
}

// asTimer says what a field would measure, and how far it would be trusted.
func (l *log) asTimer(t *template, f *field, c counts) (found timer, rank int) {
	if c.step != nil && f.isStepRate() {
		return timer{field: f, group: rateGroup}, rateTimer
	}
	if !f.isWholeLength() || f == c.step || f == c.epoch {
		return timer{}, noTimer
	}
	byEpoch := c.step == nil || c.wholeEpochs
	count := c.step
	if byEpoch {
		count = c.epoch
	}
	endsInStep := len(f.label) > 1 && stepWords.has(lastOf(f.label))
	saysPerStep := meanWords.has(f.label) || len(f.suffix) > 0 || endsInStep
	switch {
	case f.addsUp(valuesOf(count)) && f.mean == nil:
		return timer{field: f, group: elapsedGroup}, runningTotalTimer
	case c.step == nil && t.timesOneStep():
		return timer{}, noTimer
	case f.addsUpCoarsely():
		return timer{field: f, group: elapsedGroup}, coarseTimer
	case byEpoch:
		return l.asEpochTimer(t, f, c)
	case f.mean != nil && c.perEpoch:
		return timer{field: f.mean, group: meanGroup}, runningMeanTimer
	case f.isPerStep() && saysPerStep:
		return timer{field: f, group: secondsGroup}, stepTimer
	case meanWords.has(f.label):
		return timer{field: f, group: secondsGroup}, vagueTimer
	case f.isPerStep() || f.mean != nil:
		return timer{field: f, group: ownGroup}, stepTimer
	case trendOf(c.step.values).stride <= 1:
		return timer{field: f, group: lapGroup}, lapTimer
	default:
		return l.lapOrOwn(t, f, c.step), vagueTimer
	}
}

// asEpochTimer is asTimer for a length that is no running total, on a line that stands for an epoch.
func (l *log) asEpochTimer(t *template, f *field, c counts) (found timer, rank int) {
	ofSteps := f.isMean() && !epochWords.has(f.label)
	switch {
	case ofSteps && c.wholeEpochs:
		return timer{field: f, group: secondsGroup}, coarseTimer
	case ofSteps:
		return timer{}, noTimer
	case c.epoch != nil && trendOf(c.epoch.values).stride > 1:
		return l.lapOrOwn(t, f, c.epoch), lapTimer
	case trainWords.has(f.label):
		return timer{field: f, group: lapGroup}, trainingLapTimer
	default:
		return timer{field: f, group: lapGroup}, lapTimer
	}
}

// timesOneStep reports whether a line names a step and gives a part of its time. Its other times are then no epoch's.
func (t *template) timesOneStep() bool {
	isStep := func(f *field) bool { return f.isCount() && f.names(stepWords) && !trendOf(f.values).isConstant() }
	isPart := func(f *field) bool { return f.isPart() && !f.whole }
	return slices.ContainsFunc(t.fields, isStep) && slices.ContainsFunc(t.fields, isPart)
}

// lapOrOwn settles whether a length that is only called "time" is one step's, or that of all since the line before.
func (l *log) lapOrOwn(t *template, f, count *field) timer {
	stride := trendOf(count.values).stride
	own := timer{field: f, group: ownGroup}
	lap := timer{field: f, group: lapGroup}
	usual := f.seconds()
	if perStep := l.paceElsewhere(t, count); perStep > 0 {
		if math.Abs(math.Log(usual/perStep)) < math.Abs(math.Log(usual/stride/perStep)) {
			return own
		}
		return lap
	}
	// A line after a single step shows what one takes, unless that was a slow start.
	var singles []float64
	for i, n := range count.values {
		if n <= 1 {
			singles = append(singles, f.values[i])
		}
	}
	if len(singles) > 0 && middle(singles) < middle(f.values)/2 {
		return lap
	}
	const (
		longestUsualStep = 2.0
		severalEpochs    = 3
	)
	inMilliseconds := f.unit() == "ms" || f.kind == length && strings.HasSuffix(t.text(f.token), "ms")
	timesParts := slices.ContainsFunc(t.fields, func(other *field) bool { return other.isLength() && other.isPart() })
	if inMilliseconds || timesParts || len(singles) >= severalEpochs {
		return own
	}
	const (
		asOwn  = "the last step's alone"
		asLap  = "that of all the steps since the line before"
		caveat = "each line's time was taken for %s; the log cannot rule out that it is %s, " +
			"which would make the hours %g times %s"
	)
	if (usual < longestUsualStep || len(singles) > 0) && !sinceWords.has(f.label) {
		own.caveat = fmt.Sprintf(caveat, asOwn, asLap, stride, "less")
		return own
	}
	lap.caveat = fmt.Sprintf(caveat, asLap, asOwn, stride, "more")
	return lap
}

// paceElsewhere returns the seconds for each step that a forecast, a rate or an epoch's length shows, or zero.
func (l *log) paceElsewhere(t *template, count *field) float64 {
	return cmp.Or(t.paceByForecast(count), l.paceByRate(), l.paceByEpochs(t, count))
}

func (t *template) paceByForecast(count *field) float64 {
	for _, f := range t.fields {
		if !forecastWords.has(f.label) || f.kind == number {
			continue
		}
		var paces []float64
		for i := 1; i < len(f.values); i++ {
			if steps := count.values[i] - count.values[i-1]; steps > 0 {
				paces = append(paces, (f.values[i-1]-f.values[i])/steps)
			}
		}
		if pace := middle(paces); pace > 0 {
			return pace
		}
	}
	return 0
}

func (l *log) paceByRate() float64 {
	for _, t := range l.templates {
		rate := t.findField(func(f *field) bool { return f.isStepRate() && middle(f.values) > 0 })
		if rate != nil && !t.isEvaluation() {
			return 1 / middle(rate.values)
		}
	}
	return 0
}

func (l *log) paceByEpochs(steps *template, count *field) float64 {
	isEpochLength := func(f *field) bool { return f.isWholeLength() && !f.isPerStep() && !f.addsUp(nil) }
	for _, t := range l.templates {
		comesBetween := t.first() > steps.first() && len(t.lines) < len(steps.lines)
		ofTraining := epochWords.has(t.words) && !t.isEvaluation()
		if !comesBetween || !ofTraining {
			continue
		}
		if f := t.findField(isEpochLength); f != nil {
			return f.seconds() * float64(len(t.lines)) / max(trendOf(count.values).covered, 1)
		}
	}
	return 0
}
