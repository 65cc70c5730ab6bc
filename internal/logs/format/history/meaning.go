package history

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/textio"
)

// role is what a column is good for.
type role uint8

const (
	ignored role = iota
	// counts is a step, and epochs an epoch.
	counts
	epochs
	// times is an elapsed total or a duration, and evaluationTimes the length of an evaluation.
	times
	evaluationTimes
	// trained is a value that only training logs, and measured any other series.
	trained
	measured
	// result is a value of an evaluation.
	result
	// rate is what Trainer sums an attempt up with.
	rate
	roleCount
)

// meaning is what a column's name says.
type meaning struct {
	role role
	// essential marks the training loss, and chosen a column that the user named.
	essential, chosen bool
	// rank orders steps, lowest first.
	rank int
	timer
}

// timer is what the name of a time says.
type timer struct {
	span span
	// unit is zero if the name has none.
	unit time.Duration
	// trainingOnly says that it leaves evaluation out.
	trainingOnly bool
}

// span is what a time is the length of.
type span uint8

const (
	unsaid span = iota
	oneStep
	oneEpoch
	sinceStart
)

func (t timer) scale() float64 {
	if t.unit == 0 {
		return 1
	}
	return t.unit.Seconds()
}

// stepWords are in order of preference.
var stepWords = [][]string{
	{"step", "steps"}, {"iter", "iters", "iteration", "iterations", "itr", "it"}, {"update", "updates"},
	{"batch", "batches"}, {"timestep", "timesteps"},
}

var (
	neutralWords = strings.Fields("train training trainer current cur total num n no number idx index time optimizer misc")
	timeWords    = strings.Fields("time duration elapsed runtime wall walltime wallclock timestamp dt timing")
	spanWords    = map[string]span{
		"step": oneStep, "iter": oneStep, "iteration": oneStep, "it": oneStep, "batch": oneStep, "dt": oneStep,
		"epoch": oneEpoch,
		"total": sinceStart, "elapsed": sinceStart, "cumulative": sinceStart, "cum": sinceStart, "runtime": sinceStart,
		"wall": sinceStart, "walltime": sinceStart, "wallclock": sinceStart, "relative": sinceStart, "since": sinceStart,
	}
	unitWords = map[string]time.Duration{
		"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hours": time.Hour,
	}
	// vagueUnits alone do not make a name a time's.
	vagueUnits   = strings.Fields("s m min h hr hrs")
	timerFillers = strings.Fields("train training per avg mean taken this perf clock start in")

	evaluationWords = strings.Fields("eval evaluation val valid validation test dev")
	// trainingWords also serve reinforcement learning, which may log no loss.
	trainingWords = regexp.MustCompile(`loss|(^| )(train|training|lr|learning rate|nll|elbo|cross entropy|` +
		`ppl|perplexity|rew|rewards?|episodic return)( |$)`)
)

func meaningOf(name string) meaning {
	if len(name) > textio.MaxNameBytes {
		return meaning{}
	}
	if name == stepRate {
		return meaning{role: rate}
	}
	words := format.Words(name)
	if slices.ContainsFunc(words, isEvaluation) {
		return evaluationMeaning(slices.DeleteFunc(words, isEvaluation))
	}
	if !format.FollowsSteps(name) {
		return meaning{}
	}
	if t, found := timerOf(name); found {
		return meaning{role: times, timer: t}
	}
	if rank, found := stepRank(words); found {
		return meaning{role: counts, rank: rank}
	}
	series := format.SeriesOf(name)
	switch {
	case isEpoch(words):
		return meaning{role: epochs}
	case series == event.Loss:
		return meaning{role: trained, essential: true}
	case series != "" && series != event.GradNorm:
		return meaning{role: measured}
	case series != "", trainingWords.MatchString(strings.Join(words, " ")):
		return meaning{role: trained}
	default:
		return meaning{}
	}
}

// evaluationMeaning takes the other words of an evaluation's column.
func evaluationMeaning(words []string) meaning {
	if t, found := timerOf(strings.Join(words, " ")); found && t.span != oneStep {
		return meaning{role: evaluationTimes, timer: t, essential: slices.Contains(words, "runtime")}
	}
	return meaning{role: result}
}

// without returns the words that are in none of some lists.
func without(words []string, lists ...[]string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.ContainsFunc(lists, func(list []string) bool { return slices.Contains(list, word) })
	})
}

func stepRank(words []string) (rank int, found bool) {
	rest := without(words, neutralWords, []string{"global"})
	if len(rest) != 1 {
		return 0, false
	}
	rank = slices.IndexFunc(stepWords, func(list []string) bool { return slices.Contains(list, rest[0]) })
	if rank < 0 || slices.Contains(words, "global") {
		return 0, rank >= 0
	}
	return rank + 1, true
}

func isEpoch(words []string) bool {
	rest := without(words, neutralWords)
	return len(rest) == 1 && (rest[0] == "epoch" || rest[0] == "epochs")
}

// timerOf reports whether every word of a name is one that a time's would have.
// That rules out forecasts, and parts of a step.
func timerOf(name string) (t timer, found bool) {
	words := format.Words(name)
	// stable-baselines3 files its counts under time/.
	if rest, filed := strings.CutPrefix(name, "time/"); filed {
		words = format.Words(rest)
	}
	stray := false
	for i, word := range words {
		said := spanWords[word]
		unit := unitWords[word]
		isRate := unit != 0 && i > 0 && (words[i-1] == "per" || strings.HasSuffix(name, "/"+word))
		isKnown := said != unsaid || unit != 0 || slices.Contains(timerFillers, word)
		isTime := slices.Contains(timeWords, word) || unit != 0 && !slices.Contains(vagueUnits, word)
		stray = stray || isRate || !isKnown && !isTime
		found = found || isTime
		if said != unsaid && (t.span == unsaid || t.span == sinceStart) {
			t.span = said
		}
		t.unit = max(t.unit, unit)
		t.trainingOnly = t.trainingOnly || word == "train" || word == "training"
	}
	return t, found && !stray
}

// Names is what the names of a table's columns promise.
type Names struct {
	// Step is the likeliest column to count the rows, or -1. IsEpoch says that it counts epochs.
	Step    int
	IsEpoch bool
	// Times says that one is an elapsed total or a duration, and Trains that only training logs one.
	Times, Trains bool
}

// Survey looks at a header.
func Survey(header []string) Names {
	n := Names{Step: -1}
	best := len(stepWords) + 2
	for i, name := range header {
		m := meaningOf(name)
		if m.role == epochs {
			m.rank = len(stepWords) + 1
		}
		if (m.role == counts || m.role == epochs) && m.rank < best {
			best = m.rank
			n.Step = i
			n.IsEpoch = m.role == epochs
		}
		n.Times = n.Times || m.role == times
		n.Trains = n.Trains || m.role == trained
	}
	return n
}

// MayCount is false only for a header in which Survey finds no Step. It takes a fraction of the time.
func MayCount(header []string) bool {
	return slices.ContainsFunc(header, func(name string) bool {
		if len(name) > textio.MaxNameBytes {
			return false
		}
		words := format.Words(name)
		_, isStep := stepRank(words)
		return isStep || isEpoch(words)
	})
}

// NamesEvaluation reports whether a cell such as "val" says that its row is an evaluation's.
func NamesEvaluation(cell string) bool {
	return slices.ContainsFunc(format.Words(cell), isEvaluation)
}

func isEvaluation(word string) bool { return slices.Contains(evaluationWords, word) }
