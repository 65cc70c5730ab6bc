package stacks

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"chiphours/internal/supervise/tree"
)

const (
	// Several samples tell the function that loops from those that it calls.
	samples = 4
	// answerWithin is how long a process on a busy node may take over its first sample.
	answerWithin = 2 * time.Second
	// quietFor without a write means that the answers are complete.
	quietFor = 130 * time.Millisecond
	noRank   = -1
)

type frame struct {
	file, function string
	line           int
}

// A stack has its outermost frame first.
type stack []frame

// process is one that the hook has registered.
type process struct {
	pid int
	// rank is as its environment says, so a rank's children have it too.
	rank int
	// path is the file that it answers in, and read how much of that has been read.
	path string
	read int
	// library is the folder of its standard library, and dumps the user's own prefix for the flight recorder.
	library, dumps string
	ancestors      []int

	// threads are those of the last sample, the main one first. There are none if it did not answer.
	threads []stack
	// steady is the part of the working thread's stack that all samples share. moving says that they differed.
	steady stack
	moving bool
	// inFramework holds the different stacks that it was seen at within the framework's code.
	inFramework []stack
	isRank      bool
}

// holder returns the process that has locked a file, by its pid as this process sees it.
func holder(path string) (pid int, held bool) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0, false
	}
	return int(lock.Pid), true
}

// registered returns the processes in order of rank, and then of pid.
func (c *Collector) registered(pids []int) []*process {
	var processes []*process
	for _, path := range c.list(processesFolder) {
		pid, _ := holder(path)
		if pid <= 0 || !slices.Contains(pids, pid) {
			continue
		}
		p := &process{pid: pid, rank: noRank, path: path}
		header, _, complete := strings.Cut(p.news(), "\n\n")
		if !complete {
			continue
		}
		for line := range strings.SplitSeq(header, "\n") {
			switch key, value, _ := strings.Cut(line, "="); key {
			case "rank":
				if rank, err := strconv.ParseUint(value, 10, 31); err == nil {
					p.rank = int(rank)
				}
			case "library":
				p.library = value
			case "dumps":
				p.dumps = value
			}
		}
		for up := tree.Parent(pid); up > 0 && !slices.Contains(p.ancestors, up); up = tree.Parent(up) {
			p.ancestors = append(p.ancestors, up)
		}
		processes = append(processes, p)
	}
	slices.SortFunc(processes, func(a, b *process) int { return cmp.Or(a.rank-b.rank, a.pid-b.pid) })
	return processes
}

// news returns what the process has written since the last call.
func (p *process) news() string {
	data, _ := os.ReadFile(p.path) // then it has not answered
	fresh := data[min(p.read, len(data)):]
	p.read += len(fresh)
	return string(fresh)
}

// sample asks again only those that have answered.
func sample(processes []*process) {
	asking := slices.Clone(processes)
	deadline := time.Now().Add(answerWithin)
	for range samples {
		answers := ask(asking, deadline)
		asking = slices.DeleteFunc(asking, func(p *process) bool { return !p.add(parse(answers[p])) })
		if deadline = deadline.Add(2 * quietFor); len(asking) == 0 {
			return
		}
	}
}

func ask(processes []*process, deadline time.Time) map[*process]string {
	for _, p := range processes {
		if pid, _ := holder(p.path); pid == p.pid {
			_ = syscall.Kill(pid, syscall.SIGURG) // it may have just ended
		}
	}
	answers := map[*process]string{}
	for {
		time.Sleep(quietFor)
		done := true
		for _, p := range processes {
			fresh := p.news()
			answers[p] += fresh
			done = done && fresh == "" && answers[p] != ""
		}
		if done || time.Now().After(deadline) {
			return answers
		}
	}
}

var (
	threadLine = regexp.MustCompile(`^(?:Current thread|Thread) 0x|^Stack \(`)
	frameLine  = regexp.MustCompile(`^  File "(.*)", line (\d+|\?\?\?) in (.*)$`)
	escape     = regexp.MustCompile(`\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})`)
)

// parse reads faulthandler's text, which has the newest thread and the innermost frame first.
func parse(text string) []stack {
	var threads []stack
	for line := range strings.SplitSeq(text, "\n") {
		if threadLine.MatchString(line) {
			threads = slices.Insert(threads, 0, nil)
		} else if match := frameLine.FindStringSubmatch(line); match != nil && len(threads) > 0 {
			number, _ := strconv.Atoi(match[2]) // zero if it is not known
			threads[0] = slices.Insert(threads[0], 0, frame{unescape(match[1]), unescape(match[3]), number})
		}
	}
	return slices.DeleteFunc(threads, func(s stack) bool { return len(s) == 0 })
}

// unescape restores what is not ASCII.
func unescape(name string) string {
	return escape.ReplaceAllStringFunc(name, func(code string) string {
		r, _, _, err := strconv.UnquoteChar(code, 0)
		if err != nil || !strconv.IsPrint(r) {
			return code
		}
		return string(r)
	})
}

// add reports whether the sample holds anything.
func (p *process) add(threads []stack) bool {
	if len(threads) == 0 {
		return false
	}
	working := p.workingThread(threads)
	if p.threads == nil {
		p.steady = working
	}
	p.threads = threads
	p.moving = p.moving || !slices.Equal(p.steady, working)
	isKnown := slices.ContainsFunc(p.inFramework, func(s stack) bool { return slices.Equal(s, working) })
	if !isKnown && working.has(framework) {
		p.inFramework = append(p.inFramework, working)
	}
	shared := 0
	for shared < min(len(p.steady), len(working)) {
		before := p.steady[shared]
		now := working[shared]
		if before.file != now.file || before.function != now.function {
			break
		}
		shared++
		if before.line != now.line {
			break
		}
	}
	if shared > 0 {
		p.steady = p.steady[:shared]
	}
	return true
}

// workingThread is the main one, unless that only waits for another that runs the user's code to end.
func (p *process) workingThread(threads []stack) stack {
	joins := func(f frame) bool {
		return f.file == p.library+"/threading.py" && (f.function == "join" || f.function == "_shutdown")
	}
	if slices.ContainsFunc(threads[0], joins) {
		for _, thread := range threads[1:] {
			if slices.ContainsFunc(thread, p.isUsers) {
				return thread
			}
		}
	}
	return threads[0]
}
