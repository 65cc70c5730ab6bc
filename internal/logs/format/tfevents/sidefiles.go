package tfevents

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
)

var timeName = regexp.MustCompile(`^\d{10}\.\d+$`)

// mainFolder is empty unless the file's folder looks like one that add_hparams names after the time, or that
// add_scalars names after its tag and a key: TAG_KEY in PyTorch, and TAG/KEY in tensorboardX.
func mainFolder(file, tag string) string {
	name := filepath.Base(filepath.Dir(file))
	above := filepath.Dir(filepath.Dir(file))
	if timeName.MatchString(name) || tag != "" && strings.HasPrefix(name, strings.ReplaceAll(tag, "/", "_")+"_") {
		return above
	} else if main, isTag := strings.CutSuffix("/"+above, "/"+tag); isTag && tag != "" {
		return filepath.Clean(strings.TrimPrefix(main, "/"))
	}
	return ""
}

// maxFirstScalar is how long a writer that logs nothing itself may wait before it opens a side file.
const maxFirstScalar = 24 * time.Hour

var validationFolders = []string{"validation", "val", "eval", "test"}

// File is a file's first segment, of any format.
type File struct {
	*segment.Segment
	*segment.Summary
	// SideOf is as in its format.Result.
	SideOf string
}

func (f *File) steps() int {
	if !f.Stepped() {
		return 0
	}
	return len(f.Events) - 1 // but for its start
}

// SideFiles finds the event files that only repeat another's run: the validation
// of Keras and others, and all but the fullest of those that one PyTorch writer
// keeps for add_scalars and add_hparams. It maps each to nil. Where the fullest
// is not the writer's own, it maps that to a copy that has the writer's start.
func SideFiles(files []*File) map[*File]*segment.Segment {
	byFolder := map[string][]*File{}
	for _, f := range files {
		byFolder[filepath.Dir(f.Path)] = append(byFolder[filepath.Dir(f.Path)], f)
	}
	replaced := map[*File]*segment.Segment{}
	fullest := map[*File]*File{}
	for _, f := range files {
		if f.Format != formatName {
			continue
		}
		above := filepath.Dir(filepath.Dir(f.Path))
		name := filepath.Base(filepath.Dir(f.Path))
		besideTraining := len(byFolder[above])+len(byFolder[filepath.Join(above, "train")]) > 0
		if besideTraining && slices.Contains(validationFolders, name) {
			replaced[f] = nil
			continue
		}
		writer := f.writer(byFolder[f.SideOf])
		if writer == nil {
			continue
		}
		replaced[f] = nil
		if rival := fullest[writer]; f.steps() > max(writer.steps(), 1) && (rival == nil || f.steps() > rival.steps()) {
			fullest[writer] = f
		}
	}
	for writer, f := range fullest {
		// A side file is opened only at its first step.
		standIn := *f.Segment
		standIn.Events = slices.Clone(f.Events)
		if standIn.Events[0].Kind == event.JobStart {
			standIn.Events[0].Time = writer.Span.Start
		}
		replaced[writer], replaced[f] = nil, &standIn
	}
	return replaced
}

// writer returns the file that was open when f was, or nil if f is a run or an attempt of its own.
func (f *File) writer(candidates []*File) (writer *File) {
	start := f.Span.Start
	for _, other := range candidates {
		if other.Format == formatName && other.Span.Start <= start && (writer == nil || other.Span.Start > writer.Span.Start) {
			writer = other
		}
	}
	if writer == nil {
		return nil
	}
	waited := !writer.Stepped() && start.Sub(writer.Span.Start) < maxFirstScalar
	if f.steps() <= 1 || start <= writer.Span.End || waited {
		return writer
	}
	return nil
}
