package cli_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chiphours/internal/cli"
	"chiphours/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// asProgram makes the test binary act as chiphours, for the tests that need a process.
const asProgram = "CHIPHOURS_TEST_AS_PROGRAM"

// TestMain runs the tests from the project's root, so that paths read as they do in the docs.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	if err := os.Chdir("../.."); err != nil {
		panic(err)
	}
	// What push remembers goes here, and not into the user's own cache.
	home, err := os.MkdirTemp("", "chiphours-test")
	if err != nil || os.Setenv("XDG_CACHE_HOME", home) != nil {
		panic(err)
	}
	defer os.RemoveAll(home) //nolint:errcheck // it is temporary
	m.Run()
}

type result struct {
	stdout, stderr string
	status         int
}

func chiphours(stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	status := cli.Main(args, strings.NewReader(stdin), &stdout, &stderr)
	return result{stdout.String(), stderr.String(), status}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := chiphours("", args...)
	if r.status != 0 {
		t.Fatalf("%v: exit %d: %s", args, r.status, r.stderr)
	}
	return r.stdout
}

func requireFailure(t *testing.T, status int, mentions string, args ...string) {
	t.Helper()
	if r := chiphours("", args...); r.status != status || !testenv.Says(r.stderr, mentions) || r.stdout != "" {
		t.Errorf("%v: exit %d, %q; want exit %d and a message with %q", args, r.status, r.stderr, status, mentions)
	}
}

// job is a job's JSON, read as any program would read it.
type job map[string]any

func parseJobs(t *testing.T, text string) []job {
	t.Helper()
	var report struct{ Jobs []job }
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		t.Fatal(err)
	}
	return report.Jobs
}

func reportJobs(t *testing.T, args ...string) []job {
	t.Helper()
	return parseJobs(t, succeed(t, append([]string{"report", "--format", "json"}, args...)...))
}

func reportJob(t *testing.T, args ...string) job {
	t.Helper()
	jobs := reportJobs(t, args...)
	if len(jobs) != 1 {
		t.Fatalf("%d jobs, want 1: %v", len(jobs), jobs)
	}
	return jobs[0]
}

// at follows a path such as "seconds.productive" or "attempts.0.cause".
func (j job) at(path string) any {
	var value any = map[string]any(j)
	for part := range strings.SplitSeq(path, ".") {
		switch container := value.(type) {
		case map[string]any:
			var found bool
			if value, found = container[part]; !found {
				return "(no such field)"
			}
		case []any:
			var i int
			if _, err := fmt.Sscan(part, &i); err != nil || i >= len(container) {
				return "(no such item)"
			}
			value = container[i]
		default:
			return "(no such field)"
		}
	}
	return value
}

// figures maps paths to values; a number may be an about.
type figures map[string]any

type about struct{ value, within float64 }

func (j job) require(t *testing.T, want figures) {
	t.Helper()
	for path, value := range want {
		got := j.at(path)
		switch v := value.(type) {
		case int:
			value = about{float64(v), 0.001}
		case float64:
			value = about{v, 0.001}
		}
		if near, numeric := value.(about); numeric {
			if n, isNumber := got.(float64); !isNumber || math.Abs(n-near.value) > near.within {
				t.Errorf("%s is %v, want %v ± %v", path, got, near.value, near.within)
			}
		} else if got != value {
			t.Errorf("%s is %v, want %v", path, got, value)
		}
	}
}

// requireWarning takes "" to mean that there is none.
func (j job) requireWarning(t *testing.T, mentions string) {
	t.Helper()
	if warnings := strings.Trim(fmt.Sprint(j["warnings"]), "[]"); !testenv.Says(warnings, mentions) {
		t.Errorf("the warnings are %q, want %q", warnings, mentions)
	}
}

// requireSameLedger compares the figures that do not depend on a file's name or lines.
func (j job) requireSameLedger(t *testing.T, want job) {
	t.Helper()
	for _, field := range []string{"start", "end", "state", "seconds", "disruptions", "steps_redone", "steps_unsaved", "productive_steps", "checkpoints", "accelerator_hours"} {
		if _, found := want[field]; !found {
			t.Fatalf("the job to compare with has no %s", field)
		}
		if got, want := fmt.Sprint(j[field]), fmt.Sprint(want[field]); got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
}

// folder writes files into a new folder, and returns it.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func file(t *testing.T, text string) string {
	t.Helper()
	return filepath.Join(folder(t, map[string]string{"input": text}), "input")
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, path)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}
