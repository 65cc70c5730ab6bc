package pace

import (
	"math"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
)

// measure is a series that shows how much work a step does.
type measure struct {
	series string
	kind   measureKind
}

type measureKind uint8

const (
	ofStep measureKind = iota
	runningTotal
	rate
)

// measures are in order of trust. A rate is last, since it may be a mean over the whole run.
var measures = []measure{
	{event.StepTokens, ofStep}, {event.Tokens, runningTotal}, {event.StepFLOPs, ofStep}, {event.Samples, runningTotal},
	{event.TFLOPS, rate}, {event.TokensPerSecond, rate}, {event.AcceleratorTokensPerSecond, rate},
	{event.SamplesPerSecond, rate},
}

// measureOf returns the best measure that a job has, or the zero one.
func measureOf(l *ledger.Ledger) measure {
	for _, m := range measures {
		if len(l.Series[m.series]) >= minLevelRecords {
			return m
		}
	}
	return measure{}
}

// workIn returns the work of a usual step of a level, or zero if that is not known.
func (s *stepRange) workIn(v *level, l *ledger.Ledger, m measure) float64 {
	const samples = 63
	points := within(l.Series[m.series], s.between(v.from, v.to))
	values := make([]float64, 0, samples)
	for i := 1; i < len(points); i += len(points)/samples + 1 {
		value := points[i].Value
		if m.kind == runningTotal {
			value = (value - points[i-1].Value) / float64(points[i].Step-points[i-1].Step)
		}
		if value > 0 && !math.IsInf(value, 0) {
			values = append(values, value)
		}
	}
	work := median(values)
	if m.kind != rate {
		return work
	}
	seconds := v.seconds
	if s.waits != nil {
		seconds += sum(s.waits[v.from:v.to])
	}
	return work * seconds / v.steps
}
