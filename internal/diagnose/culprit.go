package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"chiphours/internal/event"
)

// nodeRanks is the most ranks that one node has, as a rule.
const nodeRanks = 8

// blame finds the culprits of a failure with a known cause.
func (c *attemptCase) blame(f *Failure, cause *observation) {
	switch cause.sign {
	case event.Hang:
		c.blameByAbsence(f)
		return
	case event.Stuck:
		c.blameByStacks(f)
		return
	case event.Network, event.Interrupt:
		return // either end of a link may report it, and Ctrl-C reaches every rank
	default:
	}
	ranks := map[int32]bool{}
	nodes := map[string]bool{}
	for i := range c.observations {
		o := &c.observations[i]
		// Slurm's notice may come from a node that survived.
		if !o.isLike(cause) || o.Kind != event.Clue && (o.Origin != event.Program || o.sign == event.Hardware) {
			continue
		}
		if o.hasRank() || o.isLocal() && !cause.hasRank() && c.isOneNode(o.Rank) {
			ranks[o.Rank] = true
		}
		nodes[o.Node] = true
	}
	if c.isMost(ranks) {
		f.Basis = Everyone
		return
	}
	c.name(f, Reported, ranks, nodes)
	if f.Basis == Nobody && cause.sign == event.Killed {
		c.blameByAbsence(f)
	}
}

// blameByStacks takes the ranks that a supervisor named. Without any, the others' timeouts may still show one.
func (c *attemptCase) blameByStacks(f *Failure) {
	ranks := map[int32]bool{}
	nodes := map[string]bool{}
	for i := range c.observations {
		if o := &c.observations[i]; o.sign == event.Stuck && o.Ranked {
			ranks[o.Rank] = true
			nodes[o.Node] = true
		}
	}
	if c.name(f, Stacks, ranks, nodes); f.Basis == Nobody && c.first(event.Hang) != nil {
		c.blameByAbsence(f)
	}
	f.Victims = 0
}

// isLike reports whether an observation tells of the same thing as the cause, such as an exception of the same type.
func (o *observation) isLike(cause *observation) bool {
	return o.sign == cause.sign && o.Value == cause.Value
}

// world returns the number of ranks, and whether that is known and not only the highest one seen.
func (c *attemptCase) world() (size int, known bool) {
	for i := range c.observations {
		if o := &c.observations[i]; o.hasRank() {
			size = max(size, int(o.Rank)+1)
		}
	}
	for rank := range c.started {
		size = max(size, int(rank)+1)
	}
	for rank := range c.lastSteps {
		size = max(size, int(rank)+1)
	}
	if accelerators := c.attempt.Accelerators; accelerators >= size && accelerators > 0 {
		return accelerators, true
	}
	return size, len(c.started) == size
}

// heard returns the ranks that reported something. Being stopped or killed is no report.
func (c *attemptCase) heard() map[int32]bool {
	unsaid := []event.Sign{event.Stopped, event.Killed, event.Stuck}
	ranks := map[int32]bool{}
	for i := range c.observations {
		if o := &c.observations[i]; o.hasRank() && !slices.Contains(unsaid, o.sign) {
			ranks[o.Rank] = true
		}
	}
	return ranks
}

func (c *attemptCase) isMost(ranks map[int32]bool) bool {
	size, known := c.world()
	if known {
		return len(ranks) > 1 && 2*len(ranks) > size
	}
	return len(ranks) > 2 && 2*len(ranks) > size
}

// isOneNode reports whether a rank within a node can be taken for the rank in the job.
func (c *attemptCase) isOneNode(local int32) bool {
	size, known := c.world()
	heard := c.heard()
	fromTheFirst := heard[0] || heard[1] || known && size == 1
	return size <= nodeRanks && fromTheFirst && !heard[local] && len(c.nodes()) <= 1
}

func (c *attemptCase) nodes() map[string]bool {
	nodes := map[string]bool{}
	for _, node := range c.started {
		nodes[node] = true
	}
	return nodes
}

// blameByAbsence finds the ranks that did not do what all the others did: report the wait, record an end, or log the last step.
func (c *attemptCase) blameByAbsence(f *Failure) {
	size, _ := c.world()
	heard := c.heard()
	silent := map[int32]bool{}
	unended := map[int32]bool{}
	if len(heard) > 0 && len(heard) >= size-nodeRanks {
		for rank := range int32(size) {
			if !heard[rank] {
				silent[rank] = true
			}
		}
	}
	for rank := range c.started {
		if !c.ended[rank] && len(c.ended) > 0 {
			unended[rank] = true
		}
	}
	// A launcher stops the rest at the first error, so many silent ranks show nothing.
	areFew := func(ranks map[int32]bool) bool {
		return len(ranks) == 1 && size > 1 || len(ranks) > 0 && len(ranks) <= min(nodeRanks, size/nodeRanks)
	}
	switch behind := c.behind(); {
	case f.Sign != event.Hang && areFew(unended):
		c.name(f, Silent, unended, nil)
	case areFew(silent) && (f.Sign == event.Hang || f.Sign == event.PeerLost):
		c.name(f, Silent, silent, nil)
	case f.Sign == event.Exited && areFew(heard) && len(c.ended) > len(heard):
		c.name(f, Reported, heard, nil)
	case areFew(behind):
		c.name(f, Behind, behind, nil)
	default:
		f.Victims = len(heard)
	}
}

// behind returns the ranks that stopped before the others, if those all reached the same step.
func (c *attemptCase) behind() map[int32]bool {
	ranks := map[int32]bool{}
	if len(c.lastSteps) < 2 || c.attempt.LastStep == nil {
		return ranks
	}
	for rank, step := range c.lastSteps {
		if step < *c.attempt.LastStep {
			ranks[rank] = true
		}
	}
	return ranks
}

// name sets the culprits, with the nodes that their ranks ran on.
func (c *attemptCase) name(f *Failure, basis Basis, ranks map[int32]bool, nodes map[string]bool) {
	all := map[string]bool{}
	for node := range nodes {
		all[hostName(node)] = true
	}
	for rank := range ranks {
		all[hostName(c.started[rank])] = true
	}
	for i := range c.observations {
		if o := &c.observations[i]; o.hasRank() && ranks[o.Rank] {
			all[hostName(o.Node)] = true
		}
	}
	// A job of one node leaves no doubt of where its rank ran, or which node failed.
	if (len(ranks) > 0 || f.Sign == event.Hardware) && !strings.ContainsAny(c.hostList, "[,") {
		all[hostName(c.hostList)] = true
	}
	delete(all, "")
	delete(all, "localhost")
	f.Ranks, f.Nodes = slices.Sorted(maps.Keys(ranks)), slices.Sorted(maps.Keys(all))
	if len(f.Ranks)+len(f.Nodes) > 0 {
		f.Basis = basis
	}
	for rank := range c.heard() {
		if !ranks[rank] {
			f.Victims++
		}
	}
}

// hostName drops a domain, which only some of the logs give.
func hostName(node string) string {
	first, _, _ := strings.Cut(node, ".")
	if strings.Trim(first, "0123456789") == "" {
		return node // an address
	}
	return cmp.Or(first, node)
}
