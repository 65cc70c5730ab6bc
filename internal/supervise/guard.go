package supervise

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/supervise/policy"
	"chiphours/internal/supervise/stacks"
	"chiphours/internal/supervise/tree"
	"chiphours/internal/supervise/watch"
)

// A guard looks after one attempt while it runs.
type guard struct {
	*supervisor
	pid     int
	outputs *relays
	// over is closed when the command has exited, or has been asked to.
	over <-chan struct{}

	// gap is the one of the last look, which began at lookedAt. Its step cannot have come before notBefore.
	gap                 int
	lookedAt, notBefore time.Time
	// warned and told say what has been said of this gap, on standard error and in a notice.
	warned, told bool
	// written is the last sample in this gap, and wasWriting says that it has been excused for writing.
	written    sample
	wasWriting bool
}

type sample struct {
	at time.Time
	tree.Writes
	// output is what has been relayed.
	output int64
}

// rateSince is in bytes a second. Output is no file's, even if it passes through a few processes.
func (s sample) rateSince(before sample) float64 {
	const hops = 4
	if before.at.IsZero() {
		return 0
	}
	seconds := s.at.Sub(before.at).Seconds()
	passed := float64(s.Passed-before.Passed-hops*(s.output-before.output)) / seconds
	// A small file that is written again and again is stored at a page each time.
	if stored := float64(s.Stored-before.Stored) / seconds; stored > heavyWriting {
		return max(stored, passed)
	}
	return passed
}

// A hang is one for which an attempt was stopped.
type hang struct {
	stacks.Evidence
	silence time.Duration
}

const (
	// looksPerLimit is how often the log is read within the time that makes a hang.
	looksPerLimit = 6
	minInterval   = 200 * time.Millisecond
	maxInterval   = 10 * time.Second
	// restMultiple keeps the looks to a five-hundredth of a core. A look that is cheaper than freeLook is not counted.
	restMultiple = 500
	freeLook     = 30 * time.Millisecond
	maxRest      = 5 * time.Minute

	// Writing at the first rate, in bytes a second, excuses a gap once, since a tracker may keep it up through a hang.
	// The second is a checkpoint's, and excuses it for as long as it lasts.
	someWriting  = 4 << 10
	heavyWriting = 1 << 20
)

// run returns the hang for which it has stopped the command, or nil.
func (g *guard) run() *hang {
	wait := g.interval(policy.MinLimit)
	for {
		select {
		case <-g.over:
			return nil
		case <-time.After(wait):
		}
		now := time.Now()
		sight, seen := g.look(now, watch.Request{Account: g.options.Notify != nil})
		if !seen {
			continue
		}
		g.tellOfPace(sight.Account)
		v := sight.Verdict
		silence := now.Sub(g.since(v))
		if silence > v.Limit/looksPerLimit {
			g.excuseIfHeldUp()
		}
		g.warnIfSilent(v, silence)
		wait = g.interval(v.Limit)
		if sight.Took > freeLook {
			wait = max(wait, min(restMultiple*sight.Took, maxRest))
		}
		if left := time.Until(g.deadline(v)); left > 0 {
			wait = min(wait, max(left, minInterval))
		} else if h := g.overdue(v, sight.Account); h != nil {
			return h
		}
	}
}

// interval is the time between looks.
func (s *supervisor) interval(limit time.Duration) time.Duration {
	limit = cmp.Or(s.options.HangAfter, limit)
	return min(max(limit/looksPerLimit, minInterval), maxInterval)
}

// look begins anew whenever the job has stepped.
func (g *guard) look(now time.Time, request watch.Request) (watch.Sight, bool) {
	sight, seen := g.watcher.look(request, g.over)
	if !seen {
		return sight, false
	}
	if sight.Verdict.Gap != g.gap {
		g.gap = sight.Verdict.Gap
		g.notBefore = g.lookedAt
		g.warned = false
		g.told = false
		g.wasWriting = false
		g.written = sample{}
	}
	g.lookedAt = now
	return sight, true
}

// since does not trust a step's time to be on this clock, nor its line to have come at once: another node may have written it.
func (g *guard) since(v policy.Verdict) time.Time {
	return max(v.Since, event.FromClock(g.notBefore)).UTC()
}

func (g *guard) deadline(v policy.Verdict) time.Time {
	return g.since(v).Add(v.Deadline.Sub(v.Since))
}

// excuseIfHeldUp reports whether the job cannot step now, or is at work, and tells the policy so through the log.
func (g *guard) excuseIfHeldUp() bool {
	pids := tree.Of(g.pid, g.job.launch)
	before := g.written
	if time.Since(before.at) < minInterval {
		before = sample{} // too short a time to give a rate
	}
	g.written = sample{time.Now(), tree.Written(pids), g.outputs.passed()}
	rate := g.written.rateSince(before)
	isWriting := rate > heavyWriting || rate > someWriting && !g.wasWriting
	switch {
	case tree.AreSuspended(pids) || tree.AreSuspended([]int{g.pid}):
		g.log.note(watch.Suspended)
	case g.outputs.isBlocked():
		g.log.note(watch.Busy + " output=blocked")
	case isWriting:
		g.wasWriting = true
		g.log.note(fmt.Sprintf("%s bytes_per_second=%.0f", watch.Busy, rate))
	default:
		return false
	}
	return true
}

func (g *guard) warnIfSilent(v policy.Verdict, silence time.Duration) {
	if v.State == policy.Unrecognised && silence > v.Limit && !g.warned && g.options.StopsHangs {
		g.warned = true
		g.options.Warn(fmt.Sprintf("no steps have been recognised in %s, and nothing will be stopped until some are",
			human.Duration(silence)))
	}
}

// overdue stops the command if nothing leaves a doubt that it has hung.
func (g *guard) overdue(v policy.Verdict, account *watch.Account) *hang {
	silence := time.Since(g.since(v))
	reason := ""
	switch {
	case !g.options.StopsHangs:
		reason = "--hang-after is not given"
	case v.State == policy.Unrecognised:
		reason = "no steps are recognised in its output"
	case v.State == policy.Finished:
		reason = "its training seems to be over"
	case !g.log.isWhole():
		reason = "its log is incomplete"
	}
	if reason != "" {
		if !g.told {
			g.told = true
			g.tellOfSilence(silence, reason, account)
		}
		return nil
	}
	if !g.isStillOverdue() {
		return nil
	}
	h := &hang{Evidence: g.stacks.Take(tree.Of(g.pid, g.job.launch), g.evidenceFolder())}
	if h.Computing && v.State == policy.Stepping {
		g.log.note(watch.Busy + " stacks=moving")
		return nil
	}
	g.written = sample{} // giving their stacks has made the processes write
	if !g.isStillOverdue() {
		return nil
	}
	h.silence = time.Since(v.Since.UTC())
	g.stop(h)
	return h
}

// isStillOverdue has the watcher read all that has been logged until now.
func (g *guard) isStillOverdue() bool {
	if g.excuseIfHeldUp() {
		return false
	}
	g.stalls.check()
	now := time.Now()
	g.log.noteAt(now, "alive")
	sight, seen := g.watcher.lookAfter(now, watch.Request{}, g.over)
	return seen && sight.Verdict.Gap == g.gap && sight.Verdict.MayStop() && g.deadline(sight.Verdict).Before(now)
}

// evidenceFolder lies beside the log, and has the time in its name.
func (s *supervisor) evidenceFolder() string {
	name := "hang-" + time.Now().UTC().Format("20060102T150405Z")
	if s.job.prefix != "" {
		name += "-" + strings.TrimSuffix(s.job.prefix, ": ")
	}
	path := *s.log.path.Load()
	return filepath.Join(strings.TrimSuffix(path, ".log")+".hangs", name)
}

// keepDumps saves those that PyTorch made by itself, on a timeout or an error, from the temporary folder.
func (s *supervisor) keepDumps() {
	if s.log.path.Load() == nil {
		return
	}
	if kept := s.stacks.Take(nil, s.evidenceFolder()); kept.Dumps > 0 {
		s.options.Warn("the flight recorder's dumps are in " + kept.Folder)
	}
}

func (g *guard) stop(h *hang) {
	now := time.Now()
	for _, line := range h.lines(g.job.node) {
		g.log.noteAt(now, line)
	}
	const accountWait = 2 * time.Second
	abandon, release := after(accountWait)
	defer release()
	sight, _ := g.watcher.lookAfter(now, watch.Request{Account: true}, abandon)
	g.tellOfHang(h, sight.Account)
	tree.Stop(g.pid, g.job.launch, g.options.Grace)
}

// lines has one for each culprit. The clues' rules depend on the fields' order.
func (h *hang) lines(node string) (lines []string) {
	rest := ""
	if h.Function != "" {
		rest = fmt.Sprintf("in=%s at=%s:%d ", oneWord(h.Function), oneWord(filepath.Base(h.File)), h.Line)
	}
	rest += fmt.Sprintf("seconds=%.0f", h.silence.Seconds())
	if h.Folder != "" {
		rest += " evidence=" + human.Printable(h.Folder)
	}
	for _, rank := range h.Ranks {
		lines = append(lines, fmt.Sprintf("hang rank=%d node=%s %s", rank, node, rest))
	}
	if lines == nil {
		return []string{"hang " + rest}
	}
	return lines
}

// after returns a channel that is closed in a while.
func after(wait time.Duration) (elapsed <-chan struct{}, release func()) {
	closed := make(chan struct{})
	timer := time.AfterFunc(wait, func() { close(closed) })
	return closed, func() { timer.Stop() }
}
