package infer

import (
	"reflect"
	"slices"
	"strings"

	"chiphours/internal/logs/format/textlog/pattern"
)

func (l *log) profile(sources []*source) profile {
	s := sources[0]
	p := profile{Name: Name, Loop: true}
	var caveats []string
	if s.clock != nil {
		p.TimeMatch = quoted(s.clock.match.String())
		p.TimeFormat = quoted(s.clock.format)
		caveats = append(caveats, s.clock.caveat)
	}
	if s.timer != nil && s.quality != byTimestamp {
		caveats = append(caveats, s.timer.caveat)
	}
	if l.trusts {
		caveats = append(caveats, "no line names a loss, so the count that was taken for the steps may be that of other work")
	}
	p.Caveat = strings.Join(slices.DeleteFunc(caveats, func(caveat string) bool { return caveat == "" }), "; ")
	for _, each := range sources {
		if each.isBar() || !p.matches(each.example) {
			p.add(l.stepRules(each))
		}
	}
	marks := l.marks(sources)
	p.add(l.figureRules(s, marks))
	p.add(l.evaluationRules(s, marks))
	p.add(l.epochRules(s, marks))
	p.add(l.saveRules(s, marks))
	p.add(l.launchRules(s))
	p.Rules = slices.DeleteFunc(p.Rules, func(r rule) bool { return r.Match == "" })
	return p
}

// add leaves out the rules that the profile has, since templates that are alike may get the same patterns.
func (p *profile) add(rules []rule) {
	for _, r := range rules {
		if !slices.ContainsFunc(p.Rules, r.isSameAs) {
			p.Rules = append(p.Rules, r)
		}
	}
}

func (r rule) isSameAs(other rule) bool {
	other.comment = r.comment
	other.example = r.example
	return reflect.DeepEqual(r, other)
}

// The patterns of most evaluations and saves. They leave out the first letter, which may be in either case.
const (
	anyEvaluation = `alidat|valuat|al_loss|est_loss|al loss|est loss|al_acc|est_acc`
	anySave       = `aving checkpoint|heckpoint saved|aved checkpoint|odel saved|aving model|saving best|aved model`
)

func (p profile) matches(line []byte) bool {
	return slices.ContainsFunc(p.Rules, func(r rule) bool {
		match, err := pattern.Compile(string(r.Match))
		return err == nil && r.Unless == "" && match.Matches(line)
	})
}

func (p profile) has(event string) bool {
	return slices.ContainsFunc(p.Rules, func(r rule) bool { return r.Event == event })
}

// yetToCome returns general rules for the kinds of line that the first part of a long log did not have.
func yetToCome(p profile) (rules []rule) {
	steps := p.Rules[0]
	if steps.Bar {
		steps.Match = `%\|`
	}
	if !p.has("phase_progress") {
		rules = append(rules, rule{
			Event: "phase_progress", Name: evaluation, Match: anyEvaluation, Unless: steps.Match,
			comment: "Any evaluation, since the first part of the log had none",
		})
	}
	if !p.has("save_end") {
		rules = append(rules, rule{
			Event: "save_end", Estimate: !steps.PerEpoch, Match: anySave,
			comment: "Any save, since the first part of the log had none",
		})
	}
	return rules
}
