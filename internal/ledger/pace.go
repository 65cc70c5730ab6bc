package ledger

import (
	"sort"
	"time"

	"chiphours/internal/stats"
)

// neighbours is how many nearby records define the usual step time.
const neighbours = 20

// pace is one attempt's records, ready for accounting. It is kept between queries.
type pace struct {
	// logged are the records as scanned, and records the same with the cycles of
	// asynchronous dispatch merged.
	logged, records []record
	cycles          []cycle
	merged          bool
	// model is the latest cycle that was merged.
	model cycle
	// stalls are in order, and complete for records[:checked].
	stalls  []excess
	checked int
}

// excess is net time that a record took beyond the usual.
type excess struct {
	record int
	length time.Duration
}

// update takes the attempt's records, of which the first settled are as they were.
func (p *pace) update(logged []record, settled int) {
	finished := max(len(logged)-1, 0)
	if settled >= finished && finished > 0 && len(logged) == len(p.logged) {
		p.logged = logged
		if !p.merged {
			p.records = logged
		}
		return
	}
	settled = min(settled, finished, max(len(p.logged)-1, 0))
	p.cycles = p.cycles[:sort.Search(len(p.cycles), func(i int) bool { return p.cycles[i].last >= settled })]
	p.cycles = findCycles(p.cycles, logged[:finished], settled)

	var merged []record
	merged, p.model = mergeCycles(logged, p.cycles, cycle{})
	if p.merged || merged != nil {
		settled = 0
	}
	p.checked = min(p.checked, max(settled-neighbours-1, 0))
	p.logged = logged
	p.records = logged
	p.merged = merged != nil
	if p.merged {
		p.records = merged
	}
}

// like returns the pace of an attempt that is too short to show asynchronous
// dispatch by itself, judged by another attempt's cycle.
func (p *pace) like(model cycle) *pace {
	isShort := len(p.logged) > 0 && len(p.logged) <= 4*model.length()
	if p.merged || model.wait == 0 || !isShort {
		return p
	}
	short := &pace{logged: p.logged, merged: true}
	short.records, short.model = mergeCycles(p.logged, p.cycles, model)
	return short
}

// finished counts the records that have a successor, and so a net time.
func (p *pace) finished() int { return max(len(p.records)-1, 0) }

func (p *pace) steps(i int) int64 { return p.records[i+1].step - p.records[i].step }

func (p *pace) perStep(i int) time.Duration {
	if steps := p.steps(i); steps > 1 {
		return p.records[i].net / time.Duration(steps)
	}
	return p.records[i].net
}

// usual describes the records around one.
type usual struct {
	known   bool
	perStep time.Duration
	// spread is the MAD of the records' net times.
	spread time.Duration
	// byEpoch says that each record is a whole epoch. One that is somewhat slow shows no hang.
	byEpoch bool
}

// usualNear leaves out record i itself and the attempt's first.
func (p *pace) usualNear(i int) usual {
	var perStep, net [neighbours]time.Duration
	n := p.finished()
	count := 0
	for distance := 1; count < neighbours && (i-distance >= 1 || i+distance < n); distance++ {
		for _, j := range [...]int{i - distance, i + distance} {
			if j >= 1 && j < n && count < neighbours {
				perStep[count], net[count] = p.perStep(j), p.records[j].net
				count++
			}
		}
	}
	_, spread := stats.MAD(net[:count])
	return usual{known: count > 0, perStep: stats.Median(perStep[:count]), spread: spread}
}

func (u usual) timeFor(steps int64) time.Duration { return scale(u.perStep, steps, 1) }

// excess returns how much of net is beyond the usual time for so many steps.
func (u usual) excess(net time.Duration, steps int64) time.Duration {
	if !u.known {
		return 0
	}
	return max(net-u.timeFor(steps), 0)
}

// stall returns the excess if it is large enough to be a hang, and zero otherwise.
func (u usual) stall(net time.Duration, steps int64, stallAfter time.Duration) time.Duration {
	least := u.timeFor(2)
	if u.byEpoch {
		least = u.timeFor(2 * steps)
	}
	if over := u.excess(net, steps); over > max(stallAfter, least, scale(u.spread, 5, 1)) {
		return over
	}
	return 0
}

// findStalls checks the records whose neighbours may have changed.
func (p *pace) findStalls(usualAt func(record int) usual, stallAfter time.Duration) {
	if p.finished() <= 2 { // judged against other attempts, which may have changed
		p.checked = 0
	}
	p.stalls = p.stalls[:sort.Search(len(p.stalls), func(i int) bool { return p.stalls[i].record >= p.checked })]
	for i := max(p.checked, 1); i < p.finished(); i++ {
		if net := p.records[i].net; net > stallAfter {
			if over := usualAt(i).stall(net, p.steps(i), stallAfter); over > 0 {
				p.stalls = append(p.stalls, excess{i, over})
			}
		}
	}
	p.checked = p.finished()
}

// stallOf returns the excess of a record if it is large enough to be a hang, and zero otherwise.
func (p *pace) stallOf(record int) time.Duration {
	i, found := sort.Find(len(p.stalls), func(i int) int { return record - p.stalls[i].record })
	if !found {
		return 0
	}
	return p.stalls[i].length
}

// strideOf returns the typical step distance between records, or zero if there are too few.
func strideOf(records []record) int64 {
	if len(records) < 2 {
		return 0
	}
	distances := make([]int64, len(records)-1)
	for i := range distances {
		distances[i] = records[i+1].step - records[i].step
	}
	return stats.Nth(distances, len(distances)/2)
}
