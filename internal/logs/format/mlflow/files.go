package mlflow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"chiphours/internal/logs/format"
	"chiphours/internal/segment"
	"chiphours/internal/textio"
)

// Folder is the format of a run's meta.yaml, which stands for the metrics and tags beside it.
var Folder = format.Format{
	Holds: format.Events, About: "an MLflow run, for chiphours report", New: format.Whole(readFolder),
	Bid: func(text format.Text) format.Bid {
		if filepath.Base(text.Path) == format.MLflowRunFile && format.IsMLflowRun(text.Head) {
			return format.Sure
		}
		return format.No
	},
}

// Metric is the format of one metric's file, where it is read without its run.
var Metric = format.Format{
	Holds: format.Events, About: "a metric of an MLflow run, for chiphours report",
	Bid: format.BidIf(metricLines.Match), New: format.Whole(readLoneMetric),
}

// metricLines matches the first lines of milliseconds, value and step. A model's or a data set's name may follow.
var metricLines = regexp.MustCompile(`\A(\d{13} ([-+.\de]+|nan|-?inf) -?\d+( \S+)*\r?\n){2}`)

// statuses are those that meta.yaml gives by number.
var statuses = map[string]string{"3": "FINISHED", "4": "FAILED", "5": "KILLED"}

var errDeleted = errors.New("it is an MLflow run that was deleted")

func readFolder(text format.Text) (result format.Result, err error) {
	var meta struct {
		Name   string `yaml:"run_name"`
		Status string `yaml:"status"`
		Stage  string `yaml:"lifecycle_stage"`
		Start  int64  `yaml:"start_time"`
		End    int64  `yaml:"end_time"`
	}
	if yaml.Unmarshal(text.Head, &meta) != nil {
		result.Warn("%s: it is damaged, so its MLflow run is left out", text.File)
		return result, nil //nolint:nilerr // the other runs are still read
	}
	if meta.Stage == "deleted" {
		return result, format.NotALogError{Reason: errDeleted}
	}
	folder := filepath.Dir(text.Path)
	r := &run{
		id: filepath.Base(folder), name: meta.Name, status: statuses[meta.Status],
		start: fromMilliseconds(meta.Start), end: fromMilliseconds(meta.End),
	}
	if r.name == "" {
		r.name = string(bytes.TrimSpace(result.Beside.Read(filepath.Join(folder, "tags", "mlflow.runName"))))
	}
	if err := r.readMetrics(text, &result); err != nil {
		return result, err
	}
	s, noSteps := r.segment(text)
	if noSteps != "" {
		result.Warn("%s: %s", text.File, noSteps)
	}
	if s != nil {
		result.Segments = []*segment.Segment{s}
	}
	return result, nil
}

// readMetrics reads the files that matter under the run's metrics folder. A slash in a key makes a folder.
func (r *run) readMetrics(text format.Text, result *format.Result) error {
	root := filepath.Join(filepath.Dir(text.Path), "metrics")
	metrics := os.DirFS(root)
	return fs.WalkDir(metrics, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			result.Beside.Note(filepath.Join(root, key))
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}
		if !entry.Type().IsRegular() || !r.probe.Keeps(key) {
			return nil
		}
		result.Beside.Note(filepath.Join(root, key))
		file, err := metrics.Open(key)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // it was only read
		skipped, err := r.readMetric(key, file)
		shown := filepath.Join(filepath.Dir(text.File), "metrics", key)
		result.Warnings = append(result.Warnings, skipped.Warnings(shown)...)
		if err != nil {
			return fmt.Errorf("metric %.80q: %w", key, err)
		}
		return nil
	})
}

var errLine = errors.New("the line is not milliseconds, a value and a step")

func (r *run) readMetric(key string, file io.Reader) (skipped textio.Skipped, err error) {
	lines := textio.NewLines(file)
	for lines.Next() {
		fields := strings.Fields(string(lines.Bytes()))
		if len(fields) == 0 {
			continue
		}
		if len(fields) == 1 {
			skipped.Add(lines.Number(), errLine)
			continue
		}
		fields = append(fields, "0") // old versions had no step
		milliseconds, timeErr := strconv.ParseInt(fields[0], 10, 64)
		value, valueErr := strconv.ParseFloat(fields[1], 64)
		step, stepErr := strconv.ParseInt(fields[2], 10, 64)
		if errors.Join(timeErr, valueErr, stepErr) != nil || !r.add(key, milliseconds, step, value) {
			skipped.Add(lines.Number(), errLine)
		}
	}
	return skipped, lines.Err()
}

func readLoneMetric(text format.Text) (result format.Result, err error) {
	r := &run{}
	key := filepath.Base(segment.Unrotated(text.Path))
	const metrics = "/metrics/"
	if i := strings.LastIndex(text.Path, metrics); i >= 0 {
		r.id = filepath.Base(text.Path[:i])
		key = segment.Unrotated(text.Path[i+len(metrics):])
	}
	skipped, err := r.readMetric(key, text)
	if err != nil {
		return result, err
	}
	s, noSteps := r.segment(text)
	if noSteps != "" {
		return result, format.NotALogError{Reason: fmt.Errorf("it is the MLflow metric %.80q: %s", key, noSteps)}
	}
	return format.Result{Segments: []*segment.Segment{s}, Warnings: skipped.Warnings(text.File)}, nil
}
