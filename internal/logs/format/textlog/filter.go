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
	// slots maps the hash of a gram to its place in buckets; zero is none.
	slots   [1 << hashBits]uint16
	buckets [][]literal
	// short are the literals that the search by grams could step over.
	short []literal
	// always are the patterns that need no literal.
	always []int
	needs  []needs
}

// needs are the choices of literals of which a pattern's match holds one each.
type needs []choice

func needsOf(pattern string) needs {
	tree, _ := syntax.Parse(pattern, syntax.Perl) // it has already compiled
	return requiredLiterals(tree)
}

func (n needs) metBy(line []byte) bool {
	return !slices.ContainsFunc(n, func(c choice) bool { return !c.foundIn(line) })
}

type choice [][]byte

func (c choice) foundIn(line []byte) bool {
	return slices.ContainsFunc(c, func(text []byte) bool { return bytes.Contains(line, text) })
}

func (c choice) shortest() int {
	return len(slices.MinFunc(c, func(a, b []byte) int { return len(a) - len(b) }))
}

// literal is text that a pattern needs. The gram that finds it is at offset.
type literal struct {
	text            []byte
	offset, pattern int
}

// A line's grams are looked up at every stride-th byte, so each literal is
// entered under that many grams.
const (
	gram     = 4
	stride   = 2
	minBytes = gram + stride - 1
	hashBits = 14
)

func hash(b []byte) uint32 { return binary.LittleEndian.Uint32(b) * 2654435761 >> (32 - hashBits) }

func newFilter(patterns []string) *filter {
	f := &filter{buckets: [][]literal{nil}}
	for i, pattern := range patterns {
		needs := needsOf(pattern)
		f.needs = append(f.needs, needs)
		if needs == nil {
			f.always = append(f.always, i)
			continue
		}
		for _, text := range mostSelective(needs) {
			f.add(text, i)
		}
	}
	return f
}

func (f *filter) add(text []byte, pattern int) {
	if len(text) < minBytes {
		f.short = append(f.short, literal{text, 0, pattern})
		return
	}
	for offset := range stride {
		slot := &f.slots[hash(text[offset:])]
		if *slot == 0 {
			*slot = uint16(len(f.buckets))
			f.buckets = append(f.buckets, nil)
		}
		f.buckets[*slot] = append(f.buckets[*slot], literal{text, offset, pattern})
	}
}

// candidates returns, in order and in the memory of found, the patterns that may match line.
func (f *filter) candidates(line []byte, found []int) []int {
	found = append(found[:0], f.always...)
	for _, l := range f.short {
		if bytes.Contains(line, l.text) {
			found = append(found, l.pattern)
		}
	}
	for at := f.next(line, 0); at >= 0; at = f.next(line, at+stride) {
		for _, l := range f.buckets[f.slots[hash(line[at:])]] {
			if at >= l.offset && bytes.HasPrefix(line[at-l.offset:], l.text) {
				found = append(found, l.pattern)
			}
		}
	}
	if len(found) == 0 {
		return found
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(pattern int) bool { return !f.needs[pattern].metBy(line) })
}

// next returns where the next known gram is, or -1. It is the reader's hot loop.
func (f *filter) next(line []byte, from int) int {
	for at := from; at >= 0 && at <= len(line)-gram; at += stride {
		if f.slots[hash(line[at:at+gram:at+gram])] != 0 {
			return at
		}
	}
	return -1
}

// requiredLiterals returns choices of which every match holds one text each.
func requiredLiterals(tree *syntax.Regexp) (needs []choice) {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 {
			text := []byte(string(tree.Rune))
			// Runs of blanks are common in logs, and would make the search stop everywhere.
			for len(text) > minBytes && text[0] == ' ' {
				text = text[1:]
			}
			return []choice{{text}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return requiredLiterals(tree.Sub[0])
	case syntax.OpConcat:
		for _, sub := range tree.Sub {
			needs = append(needs, requiredLiterals(sub)...)
		}
	case syntax.OpAlternate:
		var either choice
		for _, sub := range tree.Sub {
			branch := requiredLiterals(sub)
			if branch == nil {
				return nil
			}
			either = append(either, mostSelective(branch)...)
		}
		return []choice{either}
	default:
	}
	return needs
}

func mostSelective(needs []choice) choice {
	return slices.MaxFunc(needs, func(a, b choice) int { return a.shortest() - b.shortest() })
}
