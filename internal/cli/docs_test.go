package cli_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"chiphours/internal/router/config"
	"chiphours/internal/testenv"
)

func manual(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"README.md", "CONTRIBUTING.md", "docs/*.md", "docs/tasks/*.md", "examples/*/README.md"} {
		for _, page := range testenv.Glob(t, pattern) {
			texts[page] = read(t, page)
		}
	}
	return texts
}

// blocks returns the fenced blocks of a page that are in the given language.
func blocks(page, language string) (found []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestTheManualsExamplesWork(t *testing.T) {
	pages := manual(t)
	events := reportJob(t, file(t, blocks(pages["docs/event-format.md"], "jsonl")[0]))
	events.require(t, figures{"seconds.productive": 30, "steps_unsaved": 1, "cause": "preemption", "warnings.0": "(no such item)"})

	asJSON(t, "workers", file(t, blocks(pages["docs/event-format.md"], "jsonl")[2])).require(t, figures{"total.gc_seconds": 1.5})
	reportJob(t, file(t, blocks(pages["docs/event-format.md"], "jsonl")[1])).require(t, figures{"job": "train", "attempts.0.last_step": 1})
	if _, err := config.Parse([]byte(blocks(pages["docs/router.md"], "yaml")[0])); err != nil {
		t.Error(err)
	}

	profiles := pages["docs/profiles.md"]
	log := file(t, blocks(profiles, "text")[1])
	reportJob(t, log, "--profile", file(t, blocks(profiles, "yaml")[2])).require(t, figures{"ideal_step_seconds": 2})
}

func TestTheManualsCorrectionOfAProfileWorks(t *testing.T) {
	page := manual(t)["docs/profiles.md"]
	log := file(t, blocks(page, "text")[0])
	printed := succeed(t, "profile", log)
	if printed != blocks(page, "yaml")[0] {
		t.Errorf("chiphours profile now prints:\n%s", printed)
	}
	reportJob(t, log).require(t, figures{"goodput_percent": about{100, 0.05}})
	corrected := file(t, printed+blocks(page, "yaml")[1])
	reportJob(t, log, "--profile", corrected).require(t, figures{"goodput_percent": about{76.9, 0.05}})
}

var (
	fenced     = regexp.MustCompile("(?s)```.*?```")
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
	localLink  = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
)

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	seen := map[string]int{}
	for _, m := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		slug := strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
		if seen[slug] == 0 {
			names = append(names, slug)
		} else {
			names = append(names, fmt.Sprint(slug, "-", seen[slug]))
		}
		seen[slug]++
	}
	return names
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	pages["CHANGELOG.md"] = read(t, "CHANGELOG.md")
	for page, text := range pages {
		for _, link := range localLink.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(read(t, target)), link[2]) {
				t.Errorf("%s: %s has no heading #%s", page, target, link[2])
			}
		}
	}
}

func TestTheManualsPagesAreAllInTheReadme(t *testing.T) {
	pages := manual(t)
	for page := range pages {
		if strings.HasPrefix(page, "docs/") && !strings.Contains(pages["README.md"], "]("+page+")") {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}

func TestTheManualsArchitectureNamesEveryPackage(t *testing.T) {
	// The table may give only the end of a package's path. A name that ends in "..." stands for a tree.
	var named []string
	for _, row := range regexp.MustCompile("(?m)^\\| `.*").FindAllString(read(t, "docs/architecture.md"), -1) {
		for _, m := range regexp.MustCompile("`([a-z/.]+)`").FindAllStringSubmatch(row, -1) {
			named = append(named, m[1])
		}
	}
	testenv.Must(t, filepath.WalkDir("internal", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(entry.Name()) != ".go" {
			return err
		}
		pkg := filepath.Dir(path)
		covers := func(name string) bool {
			tree, isTree := strings.CutSuffix(name, "/...")
			return strings.HasSuffix(pkg, "/"+name) || isTree && within(pkg, "internal/"+tree)
		}
		if !slices.ContainsFunc(named, covers) {
			t.Errorf("docs/architecture.md lacks %s", pkg)
			named = append(named, strings.TrimPrefix(pkg, "internal/"))
		}
		return nil
	}))
}

func TestTheManualsPictureIsTheLedgerOfItsExample(t *testing.T) {
	const log, minuteWidth = "examples/one-hour", 12
	picture := read(t, "docs/accounting.svg")
	whole := reportJob(t, log)
	start, err := time.Parse(time.RFC3339, whole["start"].(string))
	testenv.Must(t, err)
	instant := func(x int) string {
		return start.Add(time.Duration(x) * time.Minute / minuteWidth).Format(time.RFC3339)
	}

	drawn := 0
	for _, m := range regexp.MustCompile(`<rect class="(\w+)" x="(\d+)" width="(\d+)"`).FindAllStringSubmatch(picture, -1) {
		width, _ := strconv.Atoi(m[3]) // it is digits
		if m[2] != strconv.Itoa(drawn) {
			t.Fatalf("%s does not begin at %d, where the last ended", m[0], drawn)
		}
		span := reportJob(t, log, "--from", instant(drawn), "--to", instant(drawn+width))
		span.require(t, figures{"seconds." + m[1]: 60 * width / minuteWidth})
		drawn += width
	}
	whole.require(t, figures{"total_seconds": 60 * drawn / minuteWidth})

	for category, seconds := range whole["seconds"].(map[string]any) {
		words := fmt.Sprint(strings.ReplaceAll(category, "_", " "), ", ", seconds.(float64)/60, " min")
		key := regexp.MustCompile(`<circle class="` + category + `".*>` + words + `<`)
		if key.MatchString(picture) != (seconds != 0.0) {
			t.Errorf("the legend should say %q, or nothing for no time", words)
		}
	}
}

func TestTheManualNamesEveryFlagAndJSONField(t *testing.T) {
	var all string
	for _, text := range manual(t) {
		all += text
	}
	var help string
	for _, command := range commands(t) {
		help += succeed(t, command, "--help")
	}
	flags := regexp.MustCompile(`--[a-z-]+`).FindAllString(help, -1)
	fields := regexp.MustCompile(`(?m)^ *"(\w+)":`).FindAllStringSubmatch(succeed(t, "report", example, "--format", "json", "--mtbf", "1h"), -1)
	for _, name := range flags {
		if !regexp.MustCompile(name+`[^a-z-]`).MatchString(all) && name != "--nproc-per-node" {
			t.Errorf("the manual lacks %s", name)
		}
	}
	for _, field := range fields {
		if !strings.Contains(all, "`"+field[1]+"`") {
			t.Errorf("the manual lacks the field %s", field[1])
		}
	}
}
