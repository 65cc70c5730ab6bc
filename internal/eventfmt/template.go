package eventfmt

import (
	"bytes"
	"regexp"
	"strconv"

	"chiphours/internal/event"
)

// Nearly all of a recorder's lines differ from an earlier one only in the time and the step. Such a line is read
// by comparing the rest of it, which is quicker than decoding it.

const (
	maxTemplates = 8
	// A template is made at most once for so many lines that fitted one, after the first few. That bounds
	// the work for a file whose lines all differ.
	fitsPerTemplate = 64
	firstTemplates  = 64
)

// template is a line that gave one event, less its time and its step.
type template struct {
	// texts lie before, between and after the numbers, which are one or two.
	texts [][]byte
	// timeAt says which number is the time. The other is the step.
	timeAt  int
	event   event.Event
	section *Section
}

type templates struct {
	all        [maxTemplates]template
	made, fits int
}

// stringOrNumber finds the numbers of valid JSON.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*`)

// learn takes a line whose entry has just given a section its last event. It makes no template unless exactly one
// number has the value of the time, and another that of the step, for only then is it sure which they are.
func (ts *templates) learn(line []byte, seconds float64, section *Section) {
	e := section.Events[len(section.Events)-1]
	isFrequent := e.Kind == event.StepStart || e.Kind == event.PhaseStart || e.Kind == event.PhaseEnd
	if !isFrequent || ts.made >= firstTemplates+ts.fits/fitsPerTemplate {
		return
	}
	ts.made++
	line = bytes.Clone(line)
	t := template{event: e, section: section}
	var times, steps, end int
	for _, span := range stringOrNumber.FindAllIndex(line, -1) {
		number, err := strconv.ParseFloat(string(line[span[0]:span[1]]), 64)
		switch {
		case err != nil:
			continue
		case number == seconds:
			t.timeAt = len(t.texts)
			times++
		case e.Step != event.NoStep && number == float64(e.Step):
			steps++
		default:
			continue
		}
		t.texts = append(t.texts, line[end:span[0]])
		end = span[1]
	}
	t.texts = append(t.texts, line[end:])
	if times == 1 && (steps == 1 || e.Step == event.NoStep) {
		copy(ts.all[1:], ts.all[:])
		ts.all[0] = t
	}
}

// add reports whether a line fitted a template, in which case its event has been added.
func (ts *templates) add(line []byte, number uint32) bool {
	for i := range ts.all {
		t := &ts.all[i]
		if t.section == nil {
			break
		}
		if e, fits := t.read(line); fits {
			e.Line = number
			t.section.Add(e)
			ts.fits++
			return true
		}
	}
	return false
}

// read leaves a time or a step that is not valid to the decoder, which says what is wrong with it.
func (t *template) read(line []byte) (e event.Event, fits bool) {
	e = t.event
	last := len(t.texts) - 1
	for i, text := range t.texts[:last] {
		if line, fits = bytes.CutPrefix(line, text); !fits {
			return e, false
		}
		number, size := leadingDecimal(line)
		var err error
		if i == t.timeAt {
			e.Time, err = event.FromSeconds(number)
		} else {
			e.Step, err = event.StepNumber(number)
		}
		if size == 0 || err != nil {
			return e, false
		}
		line = line[size:]
	}
	return e, bytes.Equal(line, t.texts[last])
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// leadingDecimal reads a JSON number that has no sign and no exponent. Its size is zero if there is none.
func leadingDecimal(text []byte) (number float64, size int) {
	digits, whole := addDigits(0, text)
	if whole == 0 || whole > 1 && text[0] == '0' {
		return 0, 0
	}
	size = whole
	places := 0
	if size < len(text) && text[size] == '.' {
		if digits, places = addDigits(digits, text[size+1:]); places == 0 {
			return 0, 0
		}
		size += 1 + places
	}
	// The quotient of two exact floats is rounded just as the decimal would be.
	if whole+places <= len(powersOfTen) && digits < 1<<53 {
		return float64(digits) / powersOfTen[places], size
	}
	number, _ = strconv.ParseFloat(string(text[:size]), 64) // one that is too large is infinite
	return number, size
}

func addDigits(before uint64, text []byte) (after uint64, count int) {
	after = before
	for ; count < len(text) && text[count]-'0' <= 9; count++ {
		after = 10*after + uint64(text[count]-'0')
	}
	return after, count
}
