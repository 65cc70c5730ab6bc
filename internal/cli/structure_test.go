package cli_test

import (
	"go/build"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "chiphours/internal/"

func importsOf(t *testing.T, name string) *build.Package {
	t.Helper()
	pkg, err := build.ImportDir(filepath.Join("internal", name), 0)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// reach maps each of our packages that one imports, directly or not, to the one that imports it.
func reach(t *testing.T, name string, found map[string]string) map[string]string {
	t.Helper()
	for _, path := range importsOf(t, name).Imports {
		if imported, ours := strings.CutPrefix(path, module); ours && found[imported] == "" {
			found[imported] = name
			reach(t, imported, found)
		}
	}
	return found
}

func within(name string, trees string) bool {
	return slices.ContainsFunc(strings.Fields(trees), func(tree string) bool { return strings.HasPrefix(name+"/", tree+"/") })
}

// mayReach lists, for each tree of packages, the others that it may depend on.
var mayReach = func() map[string]string {
	const (
		basics  = " event stats stamp textio human hostlist"
		models  = basics + " workers fleet readings segment eventfmt kube"
		kit     = basics + " page metric promtext web query"
		reports = models + " ledger diagnose report page query"
	)
	return map[string]string{
		"event": "", "stats": "", "human": "", "outfile": "", "metric": "", "testenv": "", "simulate": "hostlist",
		"textio": "", "hostlist": "", "stamp": "event stats", "query": basics, "page": "human", "promtext": basics, "web": basics,
		"ledger": "event stats human", "workers": "event stats human", "fleet": "event stats human hostlist", "segment": "event stats stamp",
		"kube":     basics + " segment fleet",
		"diagnose": "event stats human hostlist ledger",
		"readings": basics + " workers fleet", "eventfmt": models,
		"logs":       models + " diagnose/collective promtext web",
		"push":       models + " diagnose/collective logs outfile promtext web",
		"collect":    models + " diagnose/collective logs outfile promtext push web",
		"report":     reports,
		"supervise":  reports + " logs notify promtext web",
		"server":     reports + kit + " notify",
		"router":     kit + " kube/api",
		"notify":     basics + " web",
		"monitoring": reports + kit + " notify server router",
	}
}()

func TestPackagesReachOnlyWhatTheyMay(t *testing.T) {
	err := filepath.WalkDir("internal", func(path string, entry fs.DirEntry, err error) error {
		sources, _ := filepath.Glob(filepath.Join(path, "*.go"))
		if err != nil || !entry.IsDir() || len(sources) == 0 {
			return err
		}
		name := strings.TrimPrefix(path, "internal/")
		tree, _, _ := strings.Cut(name, "/")
		allowed, listed := mayReach[tree]
		if tree == "cli" {
			allowed, listed = strings.Join(slices.Collect(maps.Keys(mayReach)), " "), true
		}
		if !listed {
			t.Errorf("%s has no place in the layout", name)
		}
		for reached, by := range reach(t, name, map[string]string{}) {
			const forTests = "simulate testenv logs/format/formattest"
			leaksTestCode := within(reached, forTests) && !within(name, "testenv")
			if !within(reached, tree+" "+allowed) || leaksTestCode {
				t.Errorf("%s reaches %s, which %s imports", name, reached, by)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheDecidersArePure(t *testing.T) {
	allowed := strings.Fields(`bytes cmp container/list crypto/sha256 encoding/binary encoding/base64 encoding/json errors fmt github.com/cespare/xxhash/v2 hash/fnv hash/maphash iter maps math math/bits
		math/rand/v2 path/filepath regexp slices sort strconv strings sync time unicode`)
	pure := strings.Fields("event stats hostlist ledger diagnose/pace diagnose/collective diagnose/straggler fleet fleet/placement fleet/review fleet/nodes workers router/schedule router/tenant supervise/policy segment segment/gang segment/group segment/merge")
	impure := regexp.MustCompile(`time\.(Now|Since|Until)\(|filepath\.(Abs|Glob|Walk|EvalSymlinks)`)
	for _, name := range pure {
		pkg := importsOf(t, name)
		for _, imported := range pkg.Imports {
			if !slices.Contains(allowed, imported) && !strings.HasPrefix(imported, module) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		for _, source := range pkg.GoFiles {
			if call := impure.FindString(read(t, filepath.Join(pkg.Dir, source))); call != "" {
				t.Errorf("%s/%s calls %s", name, source, call)
			}
		}
	}
}
