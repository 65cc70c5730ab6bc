package event

import (
	"cmp"
	"maps"
	"slices"
)

// The names of the series.
const (
	// Loss is the training loss.
	Loss     = "loss"
	GradNorm = "grad_norm"
	// Tokens is the running total of tokens trained on.
	Tokens = "tokens"
	// Samples is the running total of samples.
	Samples = "samples"
	// StepTokens and StepFLOPs are the whole job's work in one step.
	StepTokens = "step_tokens"
	StepFLOPs  = "step_flops"
	// TokensPerSecond and SamplesPerSecond are taken for the whole job's.
	TokensPerSecond  = "tokens_per_second"
	SamplesPerSecond = "samples_per_second"
	// AcceleratorTokensPerSecond and TFLOPS are the rates of one accelerator.
	AcceleratorTokensPerSecond = "accelerator_tokens_per_second"
	TFLOPS                     = "tflops"
	// DataWait is the seconds for which a step waited for its data.
	DataWait = "data_wait"
)

// SeriesNames lists the series that readers capture.
var SeriesNames = [...]string{
	Loss, GradNorm, Tokens, Samples, TokensPerSecond, SamplesPerSecond, AcceleratorTokensPerSecond, TFLOPS, DataWait,
}

// Series holds values that change with each step, by name. They lie beside the
// events, since a Detail for each would be one stored shape for each step.
type Series map[string][]Point

// Point is a value at a step event, whose time and step it has. It counts only while that event stands.
type Point struct {
	Time Time
	Step int64
	// Value may be NaN or infinite, as a loss can be.
	Value float64
}

// Add appends a point. The zero Series is ready for it.
func (s *Series) Add(name string, points ...Point) {
	if *s == nil {
		*s = Series{}
	}
	(*s)[name] = append((*s)[name], points...)
}

// ComparePoints orders points by time and then by step. It ignores their values.
func ComparePoints(a, b Point) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Step, b.Step))
}

// Normalized returns the series in order, with one point for each step event.
// It changes nothing, and shares what was so already.
func (s Series) Normalized() Series {
	if len(s) == 0 {
		return nil
	}
	normal := s
	shared := true
	for name, points := range s {
		if isRising(points) {
			continue
		}
		if shared {
			normal = maps.Clone(s)
			shared = false
		}
		points = slices.Clone(points)
		slices.SortStableFunc(points, ComparePoints)
		normal[name] = slices.CompactFunc(points, func(a, b Point) bool { return ComparePoints(a, b) == 0 })
	}
	return normal
}

func isRising(points []Point) bool {
	for i := 1; i < len(points); i++ {
		if ComparePoints(points[i-1], points[i]) >= 0 {
			return false
		}
	}
	return true
}

// At returns the value that a normalized series has at a step event.
func (s Series) At(name string, e Event) (value float64, found bool) {
	points := s[name]
	i, found := slices.BinarySearchFunc(points, Point{Time: e.Time, Step: e.Step}, ComparePoints)
	if !found {
		return 0, false
	}
	return points[i].Value, true
}

// Of returns the points of a normalized series that belong to some events, in the order of those.
func (s Series) Of(events []Event) (chosen Series) {
	for name := range s {
		var points []Point
		for _, e := range events {
			if !e.IsStep() || e.Retracted {
				continue
			}
			if value, found := s.At(name, e); found {
				points = append(points, Point{e.Time, e.Step, value})
			}
		}
		if points != nil {
			chosen.Add(name, points...)
		}
	}
	return chosen
}
