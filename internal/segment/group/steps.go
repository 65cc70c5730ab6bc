package group

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/segment"
	"chiphours/internal/stamp"
)

// This file joins the logs that saw the same steps: ranks, copies, and a run's log and metrics.

// agreement is how the samples of two segments compare at the steps that both have.
type agreement struct {
	// shared counts the steps that both have, inTime those at about the same time, and exact those at the very same.
	shared, inTime, exact int
	// Of those in time, losses counts the ones that have a loss in both; equal and near count those that agree.
	losses, equal, near int
	// varied says that the equal losses are not all one value.
	varied bool
	// ahead is the whole zones and years by which the first's clock had to be ahead. One difference
	// must serve for all the steps, or else slow steps would fit some zone by chance.
	ahead time.Duration
}

func (a agreement) sameTimes() bool       { return 2*a.inTime > a.shared }
func (a agreement) equalLosses() bool     { return a.losses > 0 && 2*a.equal > a.losses }
func (a agreement) differentLosses() bool { return a.losses > 0 && !a.equalLosses() }

// tolerance is how far apart two segments may date the same step.
func tolerance(a, b *member) time.Duration {
	slack := formatLag
	switch {
	case a.Quality >= segment.Reconstructed || b.Quality >= segment.Reconstructed:
		slack = reconstructedLag
	case a.Format == b.Format && ofRanks(a.place, b.place):
		slack = rankSkew
	case a.Format == b.Format:
		slack = lockstep
	}
	// They mark different ends of a step, or count from different numbers.
	if a.Format != b.Format {
		slack += min(2*max(a.stepTime(), b.stepTime()), maxStepLag)
	}
	return slack
}

// lag returns how much later a dates a moment than b, apart from whole zones and years where those are open.
func lag(a, b *member, inA, inB event.Time) time.Duration {
	return (inA.Sub(inB) - clockDifference(a, b, inA, inB)).Abs()
}

// clockDifference returns the whole zones and years by which a's clock would have to be ahead, for two times to be one moment.
func clockDifference(a, b *member, inA, inB event.Time) (ahead time.Duration) {
	if a.Clock.YearGuessed != b.Clock.YearGuessed {
		moved := stamp.InYearNearest(inA, inB)
		ahead = inA.Sub(moved)
		inA = moved
	}
	switch {
	case !zonesMayDiffer(a, b):
		return ahead
	case b.Clock.ZoneUnknown:
		offset, _ := stamp.ZoneOffset(inB, inA)
		return ahead - offset
	default:
		offset, _ := stamp.ZoneOffset(inA, inB)
		return ahead + offset
	}
}

// compare goes through the sampled steps that both have. One is in time if the two date it within slack of each other.
func compare(a, b *member, slack time.Duration) (result agreement) {
	var firstLoss float64
	others := b.samples
	for i := 0; i < len(a.samples); {
		step := a.samples[i].Step
		for len(others) > 0 && others[0].Step < step {
			others = others[1:]
		}
		// A step that was redone has several times: the closest pair counts.
		closest := time.Duration(math.MaxInt64)
		var lossA, lossB float64
		for ; i < len(a.samples) && a.samples[i].Step == step; i++ {
			for k := 0; k < len(others) && others[k].Step == step; k++ {
				inA := a.samples[i].Time
				inB := others[k].Time
				if result.inTime == 0 && lag(a, b, inA, inB) < closest {
					result.ahead = clockDifference(a, b, inA, inB)
				}
				if apart := (inA.Sub(inB) - result.ahead).Abs(); apart < closest {
					closest = apart
					lossA = a.samples[i].Loss
					lossB = others[k].Loss
				}
			}
		}
		if closest == math.MaxInt64 {
			continue
		}
		result.shared++
		if closest > slack {
			continue
		}
		result.inTime++
		if closest == 0 {
			result.exact++
		}
		if lossA == 0 || lossB == 0 {
			continue
		}
		result.losses++
		difference := math.Abs(lossA - lossB)
		if difference <= lossAveraging*math.Abs(lossA) {
			result.near++
		}
		if difference == 0 || a.Format != b.Format && difference <= lossRounding {
			result.equal++
			firstLoss = cmp.Or(firstLoss, lossA)
			result.varied = result.varied || lossA != firstLoss
		}
	}
	return result
}

// inStep reports whether two logs can be of two ranks, which may each have a loss of their own.
func inStep(a, b *member) bool {
	if a.Quality == segment.Instrumented && a.Ranked && b.Ranked {
		return a.Rank != b.Rank
	}
	found := compare(a, b, max(tolerance(a, b), rankSkew))
	if found.differentLosses() && !sameFolder(a.place, b.place) && !ofRanks(a.place, b.place) {
		return false
	}
	return found.shared == 0 || found.sameTimes()
}

// twoRuns reports whether two segments say that they are not of one run, however alike their steps are.
func twoRuns(a, b *member) bool {
	switch {
	case segment.Disjoint(a.Allocations, b.Allocations), segment.Conflicts(a.Workload, b.Workload):
		return true
	case segment.Conflicts(a.kube().Namespace, b.kube().Namespace), segment.Conflicts(a.kube().OwnerUID, b.kube().OwnerUID):
		return true
	case segment.Conflicts(a.Name, b.Name) && (a.Quality == segment.Instrumented) == (b.Quality == segment.Instrumented):
		// Only a recorder and the log around it can each be given a name.
		return true
	case a.Node == b.Node && segment.Disjoint(a.Launches, b.Launches):
		return true
	case a.Format != b.Format:
		return false
	case a.isSelfRecorded() && b.isSelfRecorded() && a.Quality == segment.Instrumented:
		otherRank := a.Ranked && b.Ranked && a.Rank != b.Rank
		return !otherRank || a.NameHint != b.NameHint || segment.Disjoint(a.Launches, b.Launches)
	default:
		return segment.Conflicts(a.Track, b.Track) || segment.Conflicts(a.TotalSteps, b.TotalSteps)
	}
}

// sameSteps weighs how two segments agree against where they lie, since the runs of a sweep can keep the very same pace.
func sameSteps(a, b *member) bool {
	if twoRuns(a, b) {
		return false
	}
	found := compare(a, b, tolerance(a, b))
	if !found.sameTimes() {
		return false
	}
	nested := a.below(b.place) || b.below(a.place)
	lieTogether := nested || sameFolder(a.place, b.place)
	enoughInTime := found.inTime >= enoughSamples
	switch {
	case a.isExport() || b.isExport(): // where it lies, and its format, say nothing of its run
		return 2*found.exact > found.shared && found.ahead == 0 && !found.differentLosses()
	case a.Format == b.Format && ofRanks(a.place, b.place):
		return true
	case a.Format == b.Format && found.equal < found.losses: // runs with one seed agree until their settings tell
		return false
	case found.equalLosses() && found.varied:
		return true
	case a.Format == b.Format:
		copied := found.exact == found.shared && (found.equalLosses() || lieTogether)
		return copied || lieTogether && enoughInTime
	case found.differentLosses():
		// One log may print the mean loss of a stride, or another loss altogether.
		averaged := max(a.stride, b.stride) > 1 && 2*found.near > found.losses
		twoPrograms := a.isOutput() && b.isOutput()
		mostlyInTime := enoughInTime && 4*found.inTime >= 3*found.shared
		lossesMayDiffer := (nested || averaged) && !twoPrograms
		return mostlyInTime && lossesMayDiffer
	default:
		return lieTogether || enoughInTime
	}
}

// entry files a member under one of its steps.
type entry struct {
	bucket uint64
	// phase is the time past the quarter of an hour, which is the same in every zone.
	phase time.Duration
	order int32
}

// indexedSamples is how many of a segment's first and of its roundest steps it is filed under.
const indexedSamples = 6

var seed = maphash.MakeSeed()

// joinSameSteps looks for agreement first where it is least likely to be chance.
func (g *grouper) joinSameSteps() {
	scopes := []func(m *member, s segment.Sample) (scope string, loss float64, known bool){
		func(m *member, _ segment.Sample) (string, float64, bool) { return m.rankless, 0, m.rankless != m.stem },
		func(_ *member, s segment.Sample) (string, float64, bool) {
			return "", math.Round(s.Loss * 100), s.Loss != 0
		},
		func(m *member, _ segment.Sample) (string, float64, bool) { return m.stem, 0, true },
		func(m *member, _ segment.Sample) (string, float64, bool) { return m.folder, 0, true },
		func(*member, segment.Sample) (string, float64, bool) { return "", 0, true },
	}
	candidates := mayShareSteps(g.stepping)
	entries := make([]entry, 0, 2*indexedSamples*len(candidates))
	for _, scope := range scopes {
		entries = entries[:0]
		for _, m := range candidates {
			for _, samples := range [][]segment.Sample{m.Head, m.Round} {
				for _, s := range samples[:min(len(samples), indexedSamples)] {
					if name, loss, known := scope(m, s); known {
						bucket := maphash.String(seed, name) ^ maphash.Comparable(seed, [2]int64{s.Step, int64(loss)})
						entries = append(entries, entry{bucket, time.Duration(s.Time) % stamp.ZoneStep, int32(m.order)})
					}
				}
			}
		}
		g.joinNeighbours(g.pairsOf(entries))
	}
	g.joinRenumbered()
}

// mayShareSteps spares the search the attempts of a lone file that follow one another, of which there can be very many.
func mayShareSteps(stepping []*member) []*member {
	for i := 1; i < len(stepping); i++ {
		earlier := stepping[i-1]
		m := stepping[i]
		if m.FileKey == "" || m.FileKey != earlier.FileKey || m.Head[0].Time <= earlier.Last.Time {
			return stepping
		}
	}
	return nil
}

// pairsOf returns, in a fixed order, the pairs of members that have a step at about the same time.
func (g *grouper) pairsOf(entries []entry) (pairs []uint64) {
	slices.SortFunc(entries, func(a, b entry) int {
		if a.bucket != b.bucket {
			return cmp.Compare(a.bucket, b.bucket)
		}
		return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.order, b.order))
	})
	entries = slices.Compact(entries)
	for i, e := range entries {
		for _, before := range entries[max(i-maxNeighbours, 0):i] {
			if before.bucket != e.bucket {
				continue
			}
			a := g.members[before.order]
			b := g.members[e.order]
			if a.set() != b.set() && mayMeet(a, b) && e.phase-before.phase <= tolerance(a, b) {
				pairs = append(pairs, uint64(min(e.order, before.order))<<32|uint64(max(e.order, before.order)))
			}
		}
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

func mayMeet(a, b *member) bool { return distance(a, b) <= maxStepLag }

func (g *grouper) joinNeighbours(pairs []uint64) {
	for _, pair := range pairs {
		a := g.members[pair>>32]
		b := g.members[uint32(pair)]
		setA := a.set()
		setB := b.set()
		if setA == setB || setA.conflictsApartFromName(setB) || !sameSteps(a, b) {
			continue
		}
		// A run's metrics must not draw in its neighbour in a sweep.
		if a.Format == b.Format || !setA.ranAgainst(setB, sameSteps) {
			join(a, b, SameSteps)
		}
	}
}

// joinRenumbered joins a run's two logs that number the steps differently: from 0 and from 1,
// or by samples. They must lie together, and fit one another as no others there do.
func (g *grouper) joinRenumbered() {
	if !slices.ContainsFunc(g.stepping, func(m *member) bool { return m.Format != g.stepping[0].Format }) {
		return
	}
	near := newFolderIndex(g.stepping)
	for _, m := range g.stepping {
		partner := near.only(m, func(other *member) bool {
			isCandidate := other.Format != m.Format && mayMeet(m, other)
			return isCandidate && (sameSteps(m, other) || countsOtherwise(m, other))
		})
		if partner == nil || partner.set() == m.set() {
			continue
		}
		if !m.set().conflicts(partner.set()) && !m.set().ranAgainst(partner.set(), sameSteps) {
			join(m, partner, SameSteps)
		}
	}
}

// countsOtherwise holds for a log and a tracker that began and stopped stepping together, whatever their step numbers.
func countsOtherwise(a, b *member) bool {
	twoOutputs := a.isOutput() && b.isOutput()
	logAndTracker := !a.isExport() && !b.isExport() && !twoOutputs
	if !logAndTracker || twoRuns(a, b) || !steppedTogether(a, b) {
		return false
	}
	return !compare(a, b, tolerance(a, b)).differentLosses()
}

func steppedTogether(a, b *member) bool {
	slack := tolerance(a, b) + 2*max(a.gap, b.gap)
	lengthA := a.Stepping().Length()
	lengthB := b.Stepping().Length()
	equallyLong := min(lengthA, lengthB) > longEnough*slack && (lengthA-lengthB).Abs() <= slack
	return equallyLong && lag(a, b, a.Head[0].Time, b.Head[0].Time) <= slack
}
