package logs_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/ledger"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment/merge"
	"chiphours/internal/simulate"
)

// TestMain seeds the properties; -rapid.seed=0 draws fresh cases.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.nofailfile", "true") != nil || flag.Set("rapid.shrinktime", "0s") != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// failer is a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatal(...any)
	Cleanup(func())
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder writes files into a new folder, and returns it.
func folder(t failer, files map[string]string) string {
	t.Helper()
	root, err := os.MkdirTemp("", "logs")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	must(t, simulate.Cluster{Files: files}.Write(root))
	return root
}

func reader(paths ...string) *logs.Reader {
	return logs.NewReader(paths, logs.Options{Settings: format.Settings{Wants: format.Events}})
}

func ledgerOf(job *logs.Job) *ledger.Ledger {
	return ledger.Compute(merge.Segments(job.Segments()).Events, nil, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
}

// filesOf returns a job's files below a folder, without a cluster's dump.
func filesOf(job *logs.Job, root string) (files []string) {
	for _, m := range job.Members {
		if name, _ := filepath.Rel(root, m.Path); name != simulate.SacctFile {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// describe words each job's name, files and ledger, in a fixed order.
func describe(c *logs.Contents, root string) string {
	var jobs []string
	for _, job := range c.Jobs {
		l := ledgerOf(job)
		jobs = append(jobs, fmt.Sprintln(filesOf(job, root), job.Name, l.Interval, l.State, l.Timeline.Sum(l.Interval)))
	}
	slices.Sort(jobs)
	return strings.Join(jobs, "")
}
