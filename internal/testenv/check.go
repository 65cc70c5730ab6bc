package testenv

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Says reports whether text contains want. Every text contains the empty one, so an empty want asks for an empty text.
func Says(text, want string) bool {
	if want == "" {
		return text == ""
	}
	return strings.Contains(text, want)
}

// Within reports whether a difference is at most limit in size. NaN never is, though it is not over any limit either.
func Within(difference, limit float64) bool { return math.Abs(difference) <= limit }

// Glob fails the test if no path matches, since a loop over none would check nothing.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	Must(t, err)
	if len(paths) == 0 {
		t.Fatalf("no path matches %s", pattern)
	}
	return paths
}

// Shared returns a path in the folder of other people's data, which lies beside the project. It skips the test if that
// folder is absent, and fails it if only the path is, so that a wrong path cannot skip a test for ever.
func Shared(t testing.TB, path string) string {
	t.Helper()
	folder, err := os.Getwd()
	Must(t, err)
	root := "."
	for range strings.Count(folder, string(filepath.Separator)) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Join(root, "..")
	}
	data := filepath.Join(root, "..", "shared", "data")
	if _, err := os.Stat(data); err != nil {
		t.Skipf("%s is absent: it is other people's data, and is kept outside the project", data)
	}
	path = filepath.Join(data, path)
	_, err = os.Stat(path)
	Must(t, err)
	return path
}
