package ledger

import (
	"cmp"
	"math"

	"chiphours/internal/event"
)

// holding is what an attempt's events say of its accelerators. Zero is not known.
type holding struct {
	// logged is the highest count that the job gave, and granted the scheduler's.
	logged, granted int32
	// share is the part of a card that each is, from the job, and grantedShare from the scheduler.
	share, grantedShare float64
	// model is the job's name for them, and grantedModel the scheduler's.
	model, grantedModel string
	// launched says that a launcher gave a count, and so would have given a share.
	launched bool
}

func (h *holding) note(e *event.Event) {
	if e.Origin == event.Scheduler && e.Accelerators > 0 {
		h.granted = max(h.granted, e.Accelerators)
		h.grantedShare = max(h.grantedShare, e.CardShare)
		h.grantedModel = event.JoinModels(h.grantedModel, e.Model)
		return
	}
	h.logged = max(h.logged, e.Accelerators)
	h.share = max(h.share, e.CardShare)
	h.model = event.JoinModels(h.model, e.Model)
	h.launched = h.launched || e.Origin == event.Launcher && e.Accelerators > 0
}

// Cards counts a MIG slice as its share of a card. It is zero if not known.
func (a Attempt) Cards() float64 {
	cards := float64(a.Accelerators) * cmp.Or(a.CardShare, 1)
	return math.Round(cards*1e6) / 1e6 // so that seven sevenths are one
}

// countAccelerators gives each attempt its cards. The scheduler's count overrules the
// job's own, for every attempt in the allocation: a job can use fewer than it holds, or miscount them.
// A count that was given with the events, if not zero, replaces only the job's own.
func (p *painter) countAccelerators(given int32) {
	var before holding
	for i := range p.attempts {
		a := &p.attempts[i]
		h := a.holding
		if h.granted == 0 && a.starts[event.Scheduler] == 0 {
			h.granted = before.granted
			h.grantedShare = before.grantedShare
			h.grantedModel = before.grantedModel
		}
		if h.share == 0 && !h.launched {
			h.share = before.share
		}
		if given > 0 && h.granted == 0 {
			h.logged = given
			h.share = 0
		}
		described := &p.Attempts[i]
		described.Accelerators = cmp.Or(p.options.Accelerators, int(cmp.Or(h.granted, h.logged)))
		if p.options.Accelerators == 0 && described.Accelerators > 0 {
			described.CardShare = cmp.Or(h.grantedShare, h.share)
		}
		described.Used = cmp.Or(p.options.Accelerators, int(cmp.Or(h.logged, h.granted)))
		described.Model = cmp.Or(h.model, h.grantedModel) // a driver's name says more than a site's
		before = h
		if a.released {
			before = holding{}
		}
	}
}
