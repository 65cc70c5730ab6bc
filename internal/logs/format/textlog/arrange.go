package textlog

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"chiphours/internal/event"
)

// arrange puts an attempt's hits in the order, and at the times, of what they report. The lines do not always have those.
func (e *emitter) arrange() {
	stepsFirst(e.hits)
	unbuffer(e.hits)
	countChips(e.hits)
	e.carryTotal()
	if first := slices.IndexFunc(e.hits, func(h hit) bool { return h.action.isStep() }); first >= 0 {
		e.dateLoopStart(first)
		fitFirstStep(e.hits, first)
	}
}

// carryTotal keeps the last step through a retry inside the process, which does not print its settings again.
func (e *emitter) carryTotal() {
	retried := false
	total := int64(0)
	for i := range e.hits {
		h := &e.hits[i]
		restoresLocally := h.action.isRestore() && h.tier == event.Local
		retried = retried || h.phase.IsElastic() || restoresLocally
		total = cmp.Or(h.total, total)
	}
	if retried && total == 0 {
		total = e.file.lastTotal
		e.segment.TotalSteps = total
	}
	e.file.lastTotal = total
}

// countChips turns devices and their rates into accelerators and theirs, where one chip shows as several.
func countChips(hits []hit) {
	i := slices.IndexFunc(hits, func(h hit) bool { return h.DevicesPerAccelerator > 1 })
	if i < 0 {
		return
	}
	rule := hits[i].Rule
	for i := range hits {
		h := &hits[i]
		if h.profile == rule.profile && h.values != nil {
			h.values = new(*h.values)
			h.values.of[seriesIndex(event.TFLOPS)] *= float64(rule.DevicesPerAccelerator)
			h.values.of[seriesIndex(event.AcceleratorTokensPerSecond)] *= float64(rule.DevicesPerAccelerator)
		}
		if h.profile == rule.profile && h.more.accelerators > 0 {
			h.more = new(*h.more)
			h.more.accelerators = max(h.more.accelerators/rule.DevicesPerAccelerator, 1)
		}
	}
}

func cardShare(text []byte) (float64, error) {
	share, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(share > 0 && share <= 1) {
		return 0, errors.New("a share of a card is not a number over 0 and up to 1")
	}
	return share, nil
}

// addRow gives a row's length to the hit that heads its table, if the row follows that directly.
func (s *scanner) addRow(row *hit) {
	if len(s.hits) == 0 {
		return
	}
	head := &s.hits[len(s.hits)-1]
	follows := row.line == head.line+1 || row.line == s.lastRow+1 && s.lastRow > head.line
	if follows && head.profile == row.profile && !head.action.isStep() {
		head.length = max(head.length, row.length)
		s.lastRow = row.line
	}
}

// announcedStep returns the first step that the hits announce, or NoStep.
func announcedStep(hits []hit) int64 {
	step := int64(event.NoStep)
	for i := range hits {
		if h := &hits[i]; h.action == resume || h.action == loopStart {
			step = max(step, h.step)
		}
	}
	return step
}
