package segment

import (
	"path/filepath"
	"strings"

	"chiphours/internal/event"
)

// Citation sums up one attempt of events that name another file as their
// source, as those of chiphours events do. If that file is read too, they are a copy.
type Citation struct {
	File string `json:"file"`
	*Summary
}

// Cite sums up the events that came from a file other than own. Within each file they must be in order of time.
func Cite(events []event.Event, own string) (all []Citation) {
	current := map[string]*Summary{}
	for i := range events {
		e := &events[i]
		if e.File == own || e.File == "" || e.Kind.IsAnnotation() {
			continue
		}
		s := current[e.File]
		if s == nil || s.endsBefore(e) {
			s = &Summary{}
			current[e.File] = s
			all = append(all, Citation{e.File, s})
		}
		s.take(e)
	}
	for _, cited := range all {
		cited.Head = cited.Head[:min(len(cited.Head), 1)] // the first step tells the attempt
		cited.Round = nil
	}
	return all
}

func (s *Summary) endsBefore(e *event.Event) bool {
	if e.IsStep() {
		return e.Step < s.Last.Step
	}
	opens := e.Kind == event.JobStart || e.Kind == event.PhaseStart && e.Phase == event.Queue
	return opens && (s.Stepped() || s.Ended != 0)
}

// IsCitedAs reports whether a path, given from any folder and before any rotation, can mean this file.
func (s *Source) IsCitedAs(path string) bool {
	own := Unrotated(s.Path)
	cited := Unrotated(path)
	if filepath.IsAbs(cited) { // the logs may have been moved since
		cited = filepath.Base(cited)
	}
	for strings.HasPrefix(cited, "../") {
		cited = cited[len("../"):]
	}
	return strings.HasSuffix(own, "/"+cited) || s.File == path
}
