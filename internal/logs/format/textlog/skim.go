package textlog

import "encoding/binary"

// skimmedLines is how many step lines in a row are read as one.
const skimmedLines = 32

// skimmer holds step lines that differ only in their digits, in a log so long that they
// would be thinned anyway. If they count on steadily, only the last needs to be read.
type skimmer struct {
	// model is the last line that was read, and rule the one that it matched; nil if it was no step.
	model []byte
	rule  *Rule
	// held are the lines since, each as long as the model, and numbers are theirs.
	held    []byte
	numbers []int
}

func (k *skimmer) line(i int) []byte { return k.held[i*len(k.model):][:len(k.model)] }

// takeOrHold takes a line as it was printed.
func (s *scanner) takeOrHold(line []byte, number int) {
	k := &s.skimmer
	if k.rule != nil && sameButForDigits(line, k.model) {
		k.held = append(k.held, line...)
		if k.numbers = append(k.numbers, number); len(k.numbers) == skimmedLines {
			s.takeHeld()
		}
		return
	}
	s.takeHeld()
	s.takeDrawn(line, number)
	k.rule = nil
	if !s.thinner.hasBegun() || len(line) == 0 {
		return
	}
	last := &s.hits[len(s.hits)-1]
	isThisLine := last.line == uint32(number) || s.draws.isDraw
	isCounted := last.inLoop && !last.unnumbered
	// A length from line to line is needed from every line.
	standsAlone := last.hasStamp() || last.measure == elapsed || last.measure == runningMean
	if isThisLine && isCounted && standsAlone {
		k.model = append(k.model[:0], line...)
		k.rule = last.Rule
	}
}

func (s *scanner) takeHeld() {
	k := &s.skimmer
	count := len(k.numbers)
	if count == 0 {
		return
	}
	if k.countsSteadily() {
		s.takeDrawn(k.line(count-1), k.numbers[count-1])
		s.hits[len(s.hits)-1].joined = true
	} else {
		for i := range count {
			s.takeDrawn(k.line(i), k.numbers[i])
		}
	}
	copy(k.model, k.line(count-1))
	k.held = k.held[:0]
	k.numbers = k.numbers[:0]
}

// countsSteadily reports whether the count rises through the held lines, with no new epoch or attempt among them.
func (k *skimmer) countsSteadily() bool {
	count := len(k.numbers)
	if count < skimmedLines/4 {
		return false
	}
	var ends [3]hit
	for i, line := range [...][]byte{k.model, k.line(count / 2), k.line(count - 1)} {
		var err error
		if ends[i], err = k.rule.match(withoutPrefixes(line)); err != nil {
			return false
		}
	}
	if !ends[1].countsOnFrom(&ends[0]) || !ends[2].countsOnFrom(&ends[1]) {
		return false
	}
	// A count that began again in one half has risen less there.
	early := ends[1].step - ends[0].step
	late := ends[2].step - ends[1].step
	return early < 2*late && late < 2*early && early+late >= int64(count)/2
}

// sameButForDigits compares eight bytes at a time, since most of them are the same.
func sameButForDigits(a, b []byte) bool {
	if len(a) != len(b) {
		return false
	}
	for i := 0; i < len(a); {
		if i+8 <= len(a) && binary.LittleEndian.Uint64(a[i:]) == binary.LittleEndian.Uint64(b[i:]) {
			i += 8
			continue
		}
		for end := min(i+8, len(a)); i < end; i++ {
			if a[i] != b[i] && (a[i]-'0' > 9 || b[i]-'0' > 9) {
				return false
			}
		}
	}
	return true
}
