package cli_test

import (
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"chiphours/internal/testenv"
)

// standIns maps the names that the manual gives to the reader's own files to files that can take their place.
var standIns = map[string]string{
	"logs/slurm-1320.out":   "examples/cluster-month/logs/slurm-1320.out",
	"logs/main/train.log":   "examples/two-changes/before.log",
	"logs/branch/train.log": "examples/two-changes/faster-saves.log",
	"chiphours-logs/job":    "testdata/runs/recorded-jax/node.jsonl",
	"sacct.txt":             "examples/cluster-month/sacct.txt",
	"train.log":             "examples/failed-jobs/torchrun.log",
	"objects.yaml":          "examples/kubernetes/objects.yaml",
	"llama.log":             "examples/kubernetes/llama.log",
	"access.jsonl":          released + "access.jsonl",
}

// standInPrograms print what the reader's own would.
const standInPrograms = `#!/bin/sh
case $0 in
*kubectl) cat objects.yaml ;;
*) cat logs/main/train.log ;;
esac
`

// reader is someone at a terminal, in a folder that has the examples and the stand-ins.
type reader struct {
	folder string
	env    []string
}

func newReader(t *testing.T) reader {
	files := map[string]string{"bin/stand-in": standInPrograms}
	for name, source := range standIns {
		files[name] = read(t, source)
	}
	home := folder(t, files)
	testenv.Must(t, os.Chmod(filepath.Join(home, "bin/stand-in"), 0o700)) //nolint:gosec // it is a program
	self := program(t)
	for name, target := range map[string]string{
		"examples": "examples", "testdata": "testdata", "bin/chiphours": self.Path,
		"bin/kubectl": home + "/bin/stand-in", "bin/torchrun": home + "/bin/stand-in", "bin/python": home + "/bin/stand-in",
	} {
		absolute, err := filepath.Abs(target)
		testenv.Must(t, err)
		testenv.Must(t, os.Symlink(absolute, filepath.Join(home, name)))
	}
	return reader{home, append(self.Env, "NO_COLOR=1", "PATH="+home+"/bin:"+os.Getenv("PATH"))}
}

// enter runs a script, whose last command must succeed, and returns what a terminal of 100 columns shows.
func (r reader) enter(t *testing.T, script string) string {
	t.Helper()
	shell := exec.Command("sh", "-c", script)
	shell.Dir = r.folder
	shell.Env = r.env
	terminal, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 30, Cols: 100})
	testenv.Must(t, err)
	defer terminal.Close()
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) })
	defer giveUp.Stop()
	output, _ := io.ReadAll(terminal) // Linux ends a terminal with an error
	shown := strings.ReplaceAll(string(output), "\r", "")
	if err := shell.Wait(); err != nil {
		t.Errorf("%s: %v:\n%s", script, err, shown)
	}
	return shown
}

// session splits a console block into its commands, and a pattern for the start of what they print.
// A line of "..." stands for any lines, and "..." within a line for any of its text.
func session(block string) (script string, output *regexp.Regexp) {
	pattern := `\A`
	for line := range strings.Lines(block) {
		if command, typed := strings.CutPrefix(line, "$ "); typed {
			script += command
		} else if line == "...\n" {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
		}
	}
	return script, regexp.MustCompile(pattern)
}

func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	t.Parallel()
	for page, text := range manual(t) {
		sessions := blocks(text, "console")
		if len(sessions) == 0 {
			if strings.HasPrefix(page, "docs/tasks/") {
				t.Errorf("%s shows no command with its output", page)
			}
			continue
		}
		t.Run(page, func(t *testing.T) {
			r := newReader(t)
			for _, block := range sessions {
				script, want := session(block)
				if got := r.enter(t, script); !want.MatchString(got) {
					t.Errorf("%snow prints:\n%s", script, got)
				}
			}
		})
	}
}

var (
	commandLine = regexp.MustCompile(`(?m)^ *(?:[A-Z_]+=\S+ |kubectl .*\| )?chiphours ([^#|&\n]*).*`)
	commandSpan = regexp.MustCompile("`(chiphours ([^`|]*))`")
	// notRunnable is a command that reaches a server, is one, or simulates one for seconds.
	notRunnable = regexp.MustCompile(`://|chiphours (serve|route|collect|push|replay)\b`)
	// namesFiles tells a whole command from the mention of one, such as `chiphours report PATH...`.
	namesFiles = regexp.MustCompile(`examples/|logs/|sacct\.txt|train\.(log|py)`)
)

// The commands whose output the manual does not show must succeed on the stand-ins. Those that cannot run there are
// taken as far as their flags.
func TestTheManualsOtherCommandsWork(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	all := strings.Join(slices.Collect(maps.Values(pages)), "")
	ran := 0
	for page, text := range pages {
		var script string
		check := func(command, args string, whole bool) {
			if shownWithOutput := strings.Contains(all, "\n$ "+command+"\n"); shownWithOutput {
				return
			}
			if whole && !notRunnable.MatchString(command) {
				script += command + "\n"
				ran++
				return
			}
			flags, _, _ := strings.Cut(args, " -- ")
			if r := chiphours("", append(strings.Fields(flags), "--help")...); r.status != 0 {
				t.Errorf("%s: %s: %s", page, command, r.stderr)
			}
		}
		lines := strings.ReplaceAll(strings.Join(blocks(text, "sh"), ""), "\\\n", "")
		for _, m := range commandLine.FindAllStringSubmatch(lines, -1) {
			check(m[0], m[1], true)
		}
		for _, m := range commandSpan.FindAllStringSubmatch(text, -1) {
			check(m[1], m[2], namesFiles.MatchString(m[1]))
		}
		if script != "" {
			t.Run(page, func(t *testing.T) { newReader(t).enter(t, "set -ex\n"+script) })
		}
	}
	if ran == 0 {
		t.Error("the manual has no commands that can run")
	}
}
