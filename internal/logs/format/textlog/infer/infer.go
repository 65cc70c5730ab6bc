// Package infer writes the profile of a log that has none. The result is YAML, as a user would write it, so an
// inferred log takes the same path to events as any other.
//
// [Profile] works in four stages:
//
//  1. Read. Draws of progress bars are grouped by their total (bars.go). The other lines are grouped into templates,
//     which differ only in their numbers (shape.go, template.go). Each number is a field, with a label and a value
//     for each line (token.go, field.go, label.go).
//  2. Find the sources: the lines that could be the steps. One must count (count.go), tell the time by a timestamp
//     (clock.go) or by a length (length.go, timer.go), and be training's (signs.go). Bars give at most one more
//     (barsource.go).
//  3. Choose the best source (choose.go). With none, the log is refused (summary.go).
//  4. Write the rules (profile.go): those of the steps (steps.go, barrule.go, series.go), and then those of the marks,
//     which are the other lines among them (evaluation.go, epoch.go, save.go, launch.go). A rule's pattern is the
//     shortest that finds its own lines and no others (pattern.go, match.go).
//
// What a word means is in words.go, and what a line means in meaning.go. A place is an index into the log's lines.
package infer

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"chiphours/internal/stamp"
)

// Line is a line of a log, without colour.
type Line struct {
	// Message is the end of Whole: what follows any launcher's prefixes.
	Whole, Message []byte
}

func (line *Line) clip() {
	if over := len(line.Message) - maxLineBytes; over > 0 {
		line.Whole = line.Whole[:len(line.Whole)-over]
		line.Message = line.Message[:maxLineBytes]
	}
}

// Options say what is known besides the lines.
type Options struct {
	// Partial says that the log goes on, and that the profile must serve for the rest.
	Partial bool
	// Supervised says that chiphours run wrote the log. Its user takes the command for a training job.
	Supervised bool
	DateOrder  stamp.Order
}

// Finding is an inferred profile.
type Finding struct {
	// YAML is the profile, with comments.
	YAML string
	// Summary says in a line how it reads the log.
	Summary string
	// First is the place of the first step line.
	First int
	// IsOneEpoch says that a single line stands for all the steps.
	IsOneEpoch bool
}

// Name is that of every inferred profile.
const Name = "inferred"

// ErrNothingCounts is for a text that has neither a count nor a bar.
// Any other error says what was seen and what is missing.
var ErrNothingCounts = errors.New("no line counts steps or epochs")

// log is the lines of one, and what has been found in them so far.
type log struct {
	lines   []Line
	partial bool
	// trusts says that no line shows training, so the user's word that it is training must do.
	trusts bool
	order  stamp.Order
	// all has every template, of which only those in templates have been read.
	all, templates []*template
	bars           []*barGroup
	// signs are the places of the lines that show training.
	signs []int
	// source is the best one, once it is chosen.
	source *source
}

// MayShowTraining is a quick test. If it fails, Profile has nothing to say of a text.
func MayShowTraining(text []byte) bool {
	return slices.ContainsFunc(partsOfTraining, func(part []byte) bool { return bytes.Contains(text, part) })
}

// partsOfTraining has each telling word without its first letter, which may be a capital, and in capitals.
var partsOfTraining = func() (parts [][]byte) {
	for _, part := range []string{"oss", "tep", "ter", "eward", "heckpoint", "it/s", "s/it", "%|", "损失", "训练"} {
		parts = append(parts, []byte(part))
	}
	const shortest = 3
	for _, words := range []vocabulary{lossWords, stepWords, epochWords, trainWords} {
		for _, word := range slices.Sorted(maps.Keys(words)) {
			if len(word) > shortest {
				parts = append(parts, []byte(word[1:]), bytes.ToUpper([]byte(word)))
			} else if len(word) == shortest {
				parts = append(parts, []byte(word), bytes.ToUpper([]byte(word)))
			}
		}
	}
	return parts
}()

// Profile infers one from the lines of a log. It may shorten those that are very long.
func Profile(lines []Line, options Options) (Finding, error) {
	for i := range lines {
		lines[i].clip()
	}
	l := &log{lines: lines, partial: options.Partial, order: options.DateOrder}
	l.read()
	sources, timeless := l.chooseSources()
	if sources == nil && options.Supervised {
		l.trusts = true
		sources, timeless = l.chooseSources()
	}
	if sources == nil {
		return Finding{}, l.refusal(timeless)
	}
	l.source = sources[0]
	if l.source.isBar() && l.showsLastEpochAlone(l.source.mainBar) {
		return Finding{}, errors.New("its progress bar shows only the last epoch, as Rich's does in a file; " +
			"use a tqdm bar, or give the run's TensorBoard or CSV files")
	}
	for _, t := range l.templates {
		t.markStamp(l.source.clock)
	}
	p := l.profile(sources)
	summary := l.summary(p)
	if l.partial {
		if rules := yetToCome(p); rules != nil {
			p.add(rules)
			summary += " (later in the log, common wordings are looked for)"
		}
	}
	text, err := p.text(summary)
	isOneEpoch := l.source.isByEpoch() && l.source.lines == 1
	return Finding{YAML: text, Summary: summary, First: l.source.first, IsOneEpoch: isOneEpoch}, err
}

// read finds the log's bars and templates, and the lines that show training.
func (l *log) read() {
	l.all = group(l.lines, l.findBars())
	l.templates = worthReading(l.all)
	for _, t := range l.templates {
		t.read(l.lines)
		t.nameColumns(l.lines)
	}
	dropLoggerName(l.templates)
	for _, g := range l.bars {
		if g.kind == unlabelled && !g.saysTraining() && l.isAnnounced(g) {
			g.kind = evaluating
		}
	}
	l.findSigns()
}
