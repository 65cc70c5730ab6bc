package cli_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/testenv"
)

// layers are in the order that data flows. A package may import its own and the earlier ones.
var layers = [][]string{
	{"event", "stats", "human", "web", "testenv"},
	{"ledger", "workers", "placement", "readings", "advice", "router/schedule", "router/status"},
	{"format", "parse", "input", "stitch", "scrape", "orbax", "wrap", "router/wire", "router/engine", "router/slo", "router/config", "router/replay"},
	{"report", "store"},
	{"render", "fleet", "push", "metrics"},
	{"server", "router"},
	{"cli"},
}

func layerOf(t *testing.T, path string) int {
	for name := strings.TrimPrefix(path, "chiphours/internal/"); name != "."; name = filepath.Dir(name) {
		if i := slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, name) }); i >= 0 {
			return i
		}
	}
	t.Fatalf("%s is in no layer", path)
	return 0
}

func TestImportsPointOneWay(t *testing.T) {
	testenv.Must(t, filepath.WalkDir("internal", func(path string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() {
			return err
		}
		pkg, _ := build.ImportDir(path, 0) // a folder may hold no Go
		for _, imported := range pkg.Imports {
			readerAccounts := imported == "chiphours/internal/ledger" && regexp.MustCompile(`^internal/(format|input|stitch)`).MatchString(path)
			if readerAccounts || strings.HasPrefix(imported, "chiphours/") && layerOf(t, imported) > layerOf(t, "chiphours/"+path) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
		return err
	}))
}

func TestTheLedgerAndTheSchedulerArePure(t *testing.T) {
	allowed := []string{"cmp", "encoding/json", "regexp", "errors", "fmt", "hash/maphash", "iter", "maps", "math", "math/bits", "math/rand/v2", "slices", "sort", "strconv", "strings", "sync", "time"}
	pure := []string{"chiphours/internal/event", "chiphours/internal/stats", "chiphours/internal/ledger", "chiphours/internal/placement", "chiphours/internal/workers", "chiphours/internal/router/schedule"}
	for _, path := range pure {
		pkg, err := build.ImportDir(strings.TrimPrefix(path, "chiphours/"), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, imported := range pkg.Imports {
			if !slices.Contains(allowed, imported) && !slices.Contains(pure, imported) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
		for _, name := range pkg.GoFiles {
			if regexp.MustCompile(`time\.(Now|Since|Until)\(`).MatchString(read(t, filepath.Join(pkg.Dir, name))) {
				t.Errorf("%s/%s reads the clock", path, name)
			}
		}
	}
}
