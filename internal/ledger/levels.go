package ledger

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
)

// levels is a value that changes in steps. It is unknown before the first.
type levels []level

type level struct {
	from  event.Time
	value float64
}

func (l levels) index(at event.Time) int {
	return sort.Search(len(l), func(i int) bool { return l[i].from > at }) - 1
}

// integrate returns the sum of the value times seconds over bounds, and for how long the value is known.
func (l levels) integrate(bounds event.Interval) (sum float64, known time.Duration) {
	for i := max(l.index(bounds.Start), 0); i < len(l) && l[i].from < bounds.End; i++ {
		during := interval(l[i].from, event.Forever)
		if i+1 < len(l) {
			during.End = l[i+1].from
		}
		length := during.Clip(bounds).Length()
		sum += l[i].value * length.Seconds()
		known += length
	}
	return sum, known
}

// pieces cuts bounds wherever the value changes, and yields each part with its value. That is zero where it is unknown.
func (l levels) pieces(bounds event.Interval) iter.Seq2[event.Interval, float64] {
	return func(yield func(event.Interval, float64) bool) {
		for i := l.index(bounds.Start); bounds.Start < bounds.End; i++ {
			piece := bounds
			value := 0.0
			if i >= 0 {
				value = l[i].value
			}
			if i+1 < len(l) {
				piece.End = max(min(piece.End, l[i+1].from), piece.Start)
			}
			if !yield(piece, value) {
				return
			}
			bounds.Start = piece.End
		}
	}
}

// scaledBy multiplies l by factor wherever that is known.
func (l levels) scaledBy(factor levels) levels {
	product := slices.Concat(l, factor)
	slices.SortFunc(product, func(a, b level) int { return cmp.Compare(a.from, b.from) })
	for i := range product {
		at := product[i].from
		product[i].value = l[max(l.index(at), 0)].value
		if j := factor.index(at); j >= 0 {
			product[i].value *= factor[j].value
		}
	}
	return product
}

// overruledBy takes the scheduler's word of how many cards were held, wherever it gives one and l has any.
func (l levels) overruledBy(grants []event.Event) levels {
	var granted levels
	for _, e := range grants {
		granted = append(granted, level{e.Time, float64(e.Accelerators) * cmp.Or(e.CardShare, 1)})
	}
	result := slices.Concat(l, granted)
	slices.SortFunc(result, func(a, b level) int { return cmp.Compare(a.from, b.from) })
	for i := range result {
		at := result[i].from
		result[i].value = l[max(l.index(at), 0)].value
		if j := granted.index(at); j >= 0 && granted[j].value > 0 && result[i].value > 0 {
			result[i].value = granted[j].value
		}
	}
	return result
}

// findLevels works out the slices and the accelerators that the job had at each instant.
func (p *painter) findLevels() {
	for _, e := range p.scan.sliceCounts {
		if total := float64(e.Slices.Total); total > 0 {
			p.stepping = append(p.stepping, level{e.Time, float64(e.Slices.Active) / total})
			p.available = append(p.available, level{e.Time, float64(e.Slices.Available) / total})
		}
	}
	// An attempt that gives no count has that of the one before it, or of the first that does.
	count := float64(p.options.Accelerators)
	if i := slices.IndexFunc(p.Attempts, func(a Attempt) bool { return a.Accelerators > 0 }); i >= 0 {
		count = p.Attempts[i].Cards()
	}
	p.allocated = levels{{p.Start, 1}}
	p.held = levels{{p.Start, count}}
	for i := range p.attempts {
		a := &p.attempts[i]
		count = cmp.Or(p.Attempts[i].Cards(), count)
		p.allocated = append(p.allocated, level{a.start, 1})
		p.held = append(p.held, level{a.start, count})
		if a.released {
			p.allocated = append(p.allocated, level{a.last, 0})
			p.held = append(p.held, level{a.last, 0})
		}
	}
	p.held = p.held.scaledBy(p.available)
	if len(p.scan.grants) > 0 && p.options.Accelerators == 0 {
		p.held = p.held.overruledBy(p.scan.grants)
	}
	if count == 0 {
		p.held = nil
	}
}
