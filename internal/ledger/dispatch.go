package ledger

import "time"

// With asynchronous dispatch the host runs ahead of the device: it logs several
// steps in no time and then waits for all of them in one long record. These
// bounds tell such a cycle from quick steps followed by a hang.
const (
	// nearZero is the most that dispatching one step may take.
	nearZero = 200 * time.Millisecond
	// waitFactor is how many times longer the wait is than any one dispatch.
	waitFactor = 8
	// cycleFactor is how many times longer the wait is than all of a cycle's dispatches.
	cycleFactor = 4
	// pairFactor replaces cycleFactor where only two cycles bear each other out.
	pairFactor = 100
)

// cycle is a run of near-zero records and the long one, at index last, that ends it.
type cycle struct {
	first, last    int
	dispatch, wait time.Duration
}

func (c cycle) length() int { return c.last - c.first + 1 }

func isDispatch(net, wait time.Duration) bool { return net < nearZero && net*waitFactor < wait }

// findCycles appends the cycles that end in records[from:].
func findCycles(cycles []cycle, records []record, from int) []cycle {
	for i := max(from, 1); i < len(records); i++ {
		wait := records[i].net
		if !isDispatch(records[i-1].net, wait) {
			continue
		}
		floor := 0
		if n := len(cycles); n > 0 {
			floor = cycles[n-1].last + 1
		}
		c := cycle{first: i, last: i, wait: wait}
		for c.first > floor && isDispatch(records[c.first-1].net, wait) && c.dispatch <= wait/cycleFactor {
			c.first--
			c.dispatch += records[c.first].net
		}
		if c.first < i && c.dispatch <= wait/cycleFactor {
			cycles = append(cycles, c)
		}
	}
	return cycles
}

// recurs reports whether cycles[i] is one of three in a row of which two are
// equally long, or of a very clear pair.
func recurs(cycles []cycle, i int) bool {
	follows := func(j int) bool { return j > 0 && j < len(cycles) && cycles[j].first == cycles[j-1].last+1 }
	alike := func(j, k int) bool { return cycles[j].length() == cycles[k].length() }
	plain := func(j int) bool { return cycles[j].dispatch <= cycles[j].wait/pairFactor }
	twoAlike := func(j, k, l int) bool { return alike(j, k) || alike(k, l) || alike(j, l) }
	isClearPair := func(j, k int) bool { return alike(j, k) && plain(j) && plain(k) }
	for j := i - 1; j <= i+1; j++ {
		if follows(j) && follows(j+1) && twoAlike(j-1, j, j+1) {
			return true
		}
		if j >= i && follows(j) && isClearPair(j-1, j) {
			return true
		}
	}
	return false
}

// mergeCycles returns an attempt's records with each repeating cycle made one,
// or nil if there is none, and the latest such cycle. An unfinished cycle at the
// end becomes the last record. A model from another attempt, if its wait is not
// zero, stands in for the repeats that a short attempt cannot show.
func mergeCycles(records []record, cycles []cycle, model cycle) (merged []record, latest cycle) {
	next, latest := 0, model
	for i, c := range cycles {
		if model.wait != 0 || recurs(cycles, i) {
			// A slow dispatch splits a cycle, and leaves a few records before it.
			for next > 0 && c.first > next && c.last-next < latest.length() {
				c.first--
				c.dispatch += records[c.first].net
			}
			merged = append(merged, records[next:c.first+1]...)
			merged[len(merged)-1].net = c.dispatch + c.wait
			next = c.last + 1
			latest = c
		}
	}
	if latest.wait == 0 {
		return nil, latest
	}
	rest := records[next:]
	unfinished := len(rest) <= 2*latest.length()
	for i := 0; unfinished && i < len(rest)-1; i++ {
		unfinished = isDispatch(rest[i].net, latest.wait)
	}
	if unfinished {
		rest = rest[:1]
	}
	return append(merged, rest...), latest
}
