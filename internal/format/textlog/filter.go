package textlog

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// filter finds the few patterns that may match a line, from the literal text
// that each one needs. Most lines of a log are noise and never meet a pattern.
type filter struct {
	// slots maps the hash of a literal's first bytes to its place in buckets; zero is none.
	slots   [1 << hashBits]uint16
	buckets [][]literal
	// always are the patterns that need no literal of gram bytes or more.
	always []int
}

type literal struct {
	text    []byte
	pattern int
}

const (
	gram     = 4
	hashBits = 14
)

func hash(b []byte) uint32 { return binary.LittleEndian.Uint32(b) * 2654435761 >> (32 - hashBits) }

func newFilter(patterns []string) *filter {
	f := &filter{buckets: [][]literal{nil}}
	for i, pattern := range patterns {
		tree, _ := syntax.Parse(pattern, syntax.Perl) // it has already compiled
		texts := requiredLiterals(tree)
		if shortest(texts) < gram {
			f.always = append(f.always, i)
			continue
		}
		for _, text := range texts {
			slot := &f.slots[hash([]byte(text))]
			if *slot == 0 {
				*slot, f.buckets = uint16(len(f.buckets)), append(f.buckets, nil)
			}
			f.buckets[*slot] = append(f.buckets[*slot], literal{[]byte(text), i})
		}
	}
	return f
}

// candidates returns, in order and in the memory of found, the patterns that may match line.
func (f *filter) candidates(line []byte, found []int) []int {
	found = append(found[:0], f.always...)
	for rest := line; len(rest) >= gram; rest = rest[1:] {
		if slot := f.slots[hash(rest)]; slot != 0 {
			found = f.confirm(slot, rest, found)
		}
	}
	if len(found) > 1 {
		slices.Sort(found)
	}
	return found
}

func (f *filter) confirm(slot uint16, rest []byte, found []int) []int {
	for _, l := range f.buckets[slot] {
		if bytes.HasPrefix(rest, l.text) && !slices.Contains(found, l.pattern) {
			found = append(found, l.pattern)
		}
	}
	return found
}

// requiredLiterals returns texts of which every match holds at least one, or nil.
func requiredLiterals(tree *syntax.Regexp) (best []string) {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 {
			text := string(tree.Rune)
			// Runs of blanks are common in logs, and would make the filter stop everywhere.
			for len(text) > gram && text[0] == ' ' {
				text = text[1:]
			}
			return []string{text}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return requiredLiterals(tree.Sub[0])
	case syntax.OpConcat:
		for _, sub := range tree.Sub {
			if texts := requiredLiterals(sub); shortest(texts) > shortest(best) {
				best = texts
			}
		}
	case syntax.OpAlternate:
		for _, sub := range tree.Sub {
			texts := requiredLiterals(sub)
			if texts == nil {
				return nil
			}
			best = append(best, texts...)
		}
	default:
	}
	return best
}

func shortest(texts []string) int {
	if len(texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}
