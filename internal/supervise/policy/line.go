package policy

import (
	"bytes"
	"regexp"
)

// meaning is what the words of a line say.
type meaning struct {
	// isAboutWork is for what may take long between two steps, and endsWork for the word that it is over.
	isAboutWork, endsWork    bool
	endsTraining             bool
	hasEpoch                 bool
	isError, beginsTraceback bool
}

// These match a line's words, in lower case with one space around each.
var (
	work = regexp.MustCompile(` (?:sav(?:e|es|ed|ing)|checkpoint\w*|ckpt|snapshot\w*|eval\w*|val|valid\w*|test(?:s|ing)?|` +
		`(?:re)?compil\w*|autotun\w*|epochs?|stage|phase|inference|restart\w*|resum\w*|rendezvous|` +
		`(?:up|down|re)?load(?:ing|ed)?|upload|export|` +
		`(?:generat|sampl|export|convert|merg|push|writ|dump|profil|captur|warm|tokeniz|preprocess|prepar|shuffl|comput|` +
		`calculat|predict|benchmark|render|sync|copy|build|index|cach|initiali[sz]|calibrat|quantiz|extract|encod|decod|` +
		`scor|plott|visualiz|fetch|stor|restor|archiv|compress|switch|start|collect|gather|consolidat)ing) `)
	workEnd     = regexp.MustCompile(` (?:saved|done|finished|completed?|wrote|written|took) `)
	trainingEnd = regexp.MustCompile(` (?:(?:training|fit) (?:is |has |was )?(?:done|finished|completed?|ended|stopped|over)|` +
		`(?:done|finished|completed|end of|after) training|early stop\w*|train runtime) `)
	failure = regexp.MustCompile(` (?:\w*error|\w*exception|fatal) `)
)

func meaningOf(text []byte) meaning {
	isNoLetter := func(r rune) bool { return r < 'a' || r > 'z' }
	fields := bytes.FieldsFunc(bytes.ToLower(text[:min(len(text), maxLineBytes)]), isNoLetter)
	words := append(append([]byte(" "), bytes.Join(fields, []byte(" "))...), ' ')
	m := meaning{
		isAboutWork:     work.Match(words),
		endsWork:        workEnd.Match(words),
		endsTraining:    trainingEnd.Match(words),
		hasEpoch:        bytes.Contains(words, []byte(" epoch ")) && !fractionOfEpoch.Match(text),
		beginsTraceback: bytes.Contains(words, []byte(" traceback most recent call last ")),
	}
	// An error rate in an evaluation's line is no failure.
	m.isError = failure.Match(words) && !m.isAboutWork
	return m
}

// fractionOfEpoch goes with a count of steps that runs through all the epochs.
var fractionOfEpoch = regexp.MustCompile(`(?i)epoch\W{1,4}\d+\.\d`)

// maxLineBytes is how much of a line is read.
const maxLineBytes = 512

// count is a line's "12/200" or "12 of 200".
type count struct {
	done, total int64
	isEpoch     bool
}

// counts are the first few of a line. The rest are zero.
type counts [3]count

func (c counts) epoch() count {
	for _, one := range c {
		if one.isEpoch {
			return one
		}
	}
	return count{}
}

// movement is how a line's counts differ from those of the last one like it.
type movement struct {
	changed, rose bool
	// full says that another such rise would pass the total.
	full bool
}

func (c counts) since(before counts) (m movement) {
	hasInnerCount := false
	for _, now := range c {
		hasInnerCount = hasInnerCount || now.total > 0 && !now.isEpoch
	}
	for i, now := range c {
		if now.total == 0 || before[i].total == 0 || now.done == before[i].done {
			continue
		}
		m.changed = true
		rise := now.done - before[i].done
		m.rose = m.rose || rise > 0
		// A count from 0 ends one short.
		isFull := rise > 0 && (now.done+rise > now.total || now.done+1 == now.total)
		m.full = m.full || isFull && (!now.isEpoch || !hasInnerCount)
	}
	return m
}

// parse returns a hash of a line's words, without those that hold a digit, and its counts.
func parse(text []byte) (key uint64, found counts) {
	const (
		offsetBasis = 14695981039346656037 // of FNV-1a
		prime       = 1099511628211
	)
	text = text[:min(len(text), maxLineBytes)]
	key = offsetBasis
	next := 0
	var previous []byte
	for i := 0; i < len(text); i++ {
		start := i
		digits := 0
		for ; i < len(text) && (isLetter(text[i]) || isDigit(text[i])); i++ {
			if isDigit(text[i]) {
				digits++
			}
		}
		word := text[start:i]
		switch {
		case len(word) == 0:
		case digits == 0:
			for _, letter := range word {
				key = (key ^ uint64(letter)) * prime
			}
			previous = word
		case digits == len(word) && next < len(found):
			if c, length := countAt(text[start:]); length > 0 {
				c.isEpoch = bytes.EqualFold(previous, []byte("epoch"))
				found[next] = c
				next++
				i = start + length - 1
			}
			previous = nil
		}
	}
	return key, found
}

// countAt returns the count that some text begins with, and its length, which is zero if there is none.
func countAt(text []byte) (c count, length int) {
	done, rest := number(text)
	rest = bytes.TrimLeft(rest, " ")
	after, isCount := bytes.CutPrefix(rest, []byte("/"))
	if !isCount {
		after, isCount = bytes.CutPrefix(rest, []byte("of "))
	}
	total, rest := number(bytes.TrimLeft(after, " "))
	isDate := bytes.HasPrefix(rest, []byte("/"))
	if !isCount || isDate || total == 0 || done > total {
		return count{}, 0
	}
	return count{done: done, total: total}, len(text) - len(rest)
}

// number reads digits, with commas between thousands.
func number(text []byte) (n int64, rest []byte) {
	const maxDigits = 15
	i := 0
	for ; i < min(len(text), maxDigits); i++ {
		groups := text[i] == ',' && i > 0 && i+3 < len(text) && isDigit(text[i+1]) && isDigit(text[i+3])
		if isDigit(text[i]) {
			n = 10*n + int64(text[i]-'0')
		} else if !groups {
			break
		}
	}
	return n, text[i:]
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
