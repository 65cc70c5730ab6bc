package textlog

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/logs/format/textlog/bar"
	"chiphours/internal/stamp"
	"chiphours/internal/textio"
)

// hit is a line that matched a rule.
type hit struct {
	*Rule
	// Until the file's clock is settled, Stamp is what the line says. After
	// that, at is its time, or zero if it has none.
	stamp.Stamp
	at event.Time
	// nextTimed is the time of the attempt's next hit that has its own, or Forever.
	nextTimed event.Time
	// stepsFollow says that steps lie between the hit and nextTimed.
	stepsFollow bool
	// borrowed says that the time is an earlier line's, so only a lower bound.
	borrowed bool
	// addedUp says that the time was worked out from lengths.
	addedUp bool
	// opensEpoch and closesEpoch mark the first and last step line of an epoch.
	opensEpoch, closesEpoch bool
	// validated says that a bar's time includes a validation.
	validated bool
	// joined says that step lines before this one were thinned or skimmed, so its rise is not the loop's stride.
	joined bool
	// withStep says that the line is also a step's, and no bar.
	withStep bool
	measure  measure
	line     uint32
	// epoch is noEpoch if the line has none, and epochs is their total.
	epoch, epochs int32
	// forgotten counts the like hits after this one that Forget has dropped.
	forgotten uint32
	// writer is nil for a line with no prefix that names one.
	writer *writer
	values *values

	step, total int64
	// length is what measure says, or unknownLength.
	length time.Duration
	// more is never nil; most hits share noMore.
	more *more
}

// measure says what a line's length is of.
type measure uint8

const (
	// perStep is the mean of the steps since the line before; on a line with no count, the length of what it reports.
	perStep measure = iota
	// ownStep is the length of the line's own step alone.
	ownStep
	// runningMean is the mean of the epoch's steps so far.
	runningMean
	// lap is the time since the line before.
	lap
	// elapsed is the time since the loop or the epoch began.
	elapsed
	// uptime is the time on a clock that runs through all epochs and evaluations.
	uptime
)

// values are a line's figures, in the order of event.SeriesNames.
type values struct {
	of  [len(event.SeriesNames)]float64
	has [len(event.SeriesNames)]bool
}

// more holds the groups that few lines have.
type more struct {
	start                 event.Time
	name, job, jobID, run string
	cluster, node, launch string
	derived               bool
	accelerators          int32
	cardShare             float64
	model                 string
	sequenceLength        int64
	cause                 event.Cause
	tier                  event.Tier
	hasTier               bool
}

var noMore = &more{}

const (
	unknownLength = -1
	noEpoch       = -1
	// maxEpochs and maxEpochSteps keep their product a step.
	maxEpochs     = 100_000_000
	maxEpochSteps = 1_000_000_000
	maxPathBytes  = 4096
)

// shown is the line's time as it was written.
func (h *hit) shown() event.Time {
	if h.Local != 0 {
		return h.Local
	}
	return h.Exact
}

// timed reports whether the line has a time of its own.
func (h *hit) timed() bool { return h.at != 0 && !h.borrowed }

func (h *hit) why() event.Cause { return max(h.cause, h.more.cause) }

// match applies the rule to a message. It returns errNoMatch, or what is wrong with a group.
func (r *Rule) match(message []byte) (hit, error) {
	h := newHit(r, 0)
	if r.Step != nil {
		h.step = *r.Step
	}
	if r.unless != nil && r.unlessNeeds.metBy(message) && r.unless.Matches(message) {
		return h, errNoMatch
	}
	var m more
	var indexes [16]int
	for i, p := range r.patterns {
		found := p.Find(message, indexes[:0])
		if i == 0 && found == nil {
			return h, errNoMatch
		}
		if i == 0 && r.Bar && !h.readBar(message) {
			return h, errNoMatch
		}
		for g, name := range p.SubexpNames() {
			if name != "" && found != nil && found[2*g] < found[2*g+1] {
				if err := h.read(name, message[found[2*g]:found[2*g+1]], &m); err != nil {
					return h, err
				}
			}
		}
	}
	if r.Totals != nil && !slices.Contains(r.Totals, h.total) {
		return h, errNoMatch
	}
	if r.action == setting && h.total > 0 {
		h.total += r.StepOffset
	}
	if h.step != event.NoStep {
		h.step = max(h.step+r.StepOffset, event.NoStep)
	}
	if r.action.isStep() && !r.unnumbered && h.step == event.NoStep {
		return h, errNoMatch
	}
	if m != *noMore {
		h.more = new(m)
	}
	return h, nil
}

var errNoMatch = errors.New("no match")

// newHit returns a hit that has read nothing.
func newHit(r *Rule, line uint32) hit {
	return hit{Rule: r, line: line, step: event.NoStep, epoch: noEpoch, length: unknownLength, more: noMore}
}

func (h *hit) readBar(message []byte) bool {
	d, found := bar.Parse(message)
	if !found || d.CountsData() {
		return false
	}
	h.step = d.Count
	h.total = d.Total
	h.validated = d.Validated
	length, err := event.Length(d.Seconds)
	if d.Shows == bar.Nothing || err != nil {
		return false
	}
	h.length = length
	h.measure = elapsed
	if d.Shows == bar.Mean {
		h.measure = runningMean
	}
	return true
}

func (h *hit) read(group string, text []byte, m *more) (err error) {
	switch group {
	case "step":
		h.step, err = wholeNumber(text)
	case "total":
		h.total, err = wholeNumber(text)
	case "accelerators":
		m.accelerators, err = product(text)
	case "accelerator_model":
		m.model, err = textio.Name(string(text))
	case "sequence_length":
		m.sequenceLength, err = wholeNumber(text)
	case "card_share":
		m.cardShare, err = cardShare(text)
	case "seconds":
		err = h.readLength(text, perStep)
	case "ms":
		h.length, err = stamp.ParseLength(text, time.Millisecond)
	case "rate":
		if rate, _ := number(text); rate > 0 { // a rate that is not yet known times nothing
			h.length, err = event.Length(1 / rate)
		}
	case "own":
		err = h.readLength(text, ownStep)
	case "mean":
		err = h.readLength(text, runningMean)
	case "lap":
		err = h.readLength(text, lap)
	case "elapsed":
		err = h.readLength(text, elapsed)
	case "uptime":
		err = h.readLength(text, uptime)
	case "epoch":
		h.epoch, err = epochNumber(text)
	case "epochs":
		h.epochs, err = epochNumber(text)
	case "data_wait_ms":
		h.readValue(event.DataWait, text, 1e-3)
	case "time":
		h.Stamp, err = readTime(text, h.profile.times)
	case "start":
		// One that is implausible is left out, and the line's own time serves.
		seconds, _ := strconv.ParseFloat(string(text), 64)
		m.start, _ = event.FromSeconds(seconds)
	case "name":
		m.name, err = textio.Name(strings.ToLower(string(text)))
	case "job":
		m.job, err = textio.Name(string(text))
	case "job_id":
		m.jobID, err = textio.Name(string(text))
	case "cluster":
		m.cluster, err = textio.Name(string(text))
	case "node":
		m.node, err = textio.Name(string(text))
	case "launch":
		m.launch, err = textio.Name(string(text))
	case "derived":
		m.derived = true
	case "run":
		m.run = textio.Clip(strings.TrimRight(string(text), "/."), maxPathBytes)
	case "directory":
		m.tier = event.TierOf(string(text))
		m.hasTier = true
	case "cause":
		if m.cause, err = event.ParseCause(string(text)); err != nil {
			m.cause = event.Failure
			err = nil
		}
	default:
		h.readValue(group, text, 1)
	}
	return err
}

func (h *hit) readLength(text []byte, of measure) (err error) {
	h.measure = of
	h.length, err = stamp.ParseLength(text, h.unit)
	return err
}

func seriesIndex(name string) int { return slices.Index(event.SeriesNames[:], name) }

// readValue passes over what is no number, which leaves the step as good as it was.
func (h *hit) readValue(series string, text []byte, scale float64) {
	value, err := number(bytes.TrimRight(text, ".,"))
	if err != nil {
		return
	}
	if h.values == nil {
		h.values = &values{}
	}
	i := seriesIndex(series)
	h.values.of[i], h.values.has[i] = scale*value, true
}
