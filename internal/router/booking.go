package router

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"chiphours/internal/router/schedule"
)

// booking is a request's place on a replica.
type booking struct {
	*schedule.Ticket
	replica *replica
	// group is the replicas that it was chosen from.
	group  *group
	task   task
	infers bool
	at     schedule.Time
	// isSuspect says that the replica stood blamed for the task, and isProven that its last request had gone well.
	isSuspect, isProven bool
	// These are the replica's, as they then were. keyVariable is its api_key_env.
	keyVariable  string
	contextLimit int
	takesSalt    bool
	accelerators float64
	hung         context.Context
}

// demand is what a request's attempts so far ask of the next.
type demand struct {
	route    route
	failures []failure
	// stored is the id of a response that only one replica has, and owner that replica, if it is known.
	stored string
	owner  *replica
}

// isSettled reports whether a replica that works has just confirmed that the request is wrong.
func (d *demand) isSettled() bool {
	last := &d.failures[len(d.failures)-1]
	agrees := func(f failure) bool { return f.isClientError() && f.answer.meaning == last.answer.meaning }
	return last.isClientError() && last.booking.isProven && slices.ContainsFunc(d.failures[:len(d.failures)-1], agrees)
}

// bestRefusal is the latest of those most worth telling the client, or nil.
func (d *demand) bestRefusal() (best *failure) {
	worth := func(f *failure) int {
		switch {
		case d.stored != "" && f.answer.meaning == http.StatusNotFound:
			return 1
		case f.booking.isSuspect:
			return 2
		default:
			return 3
		}
	}
	for i := range d.failures {
		if f := &d.failures[i]; f.answer != nil && (best == nil || worth(f) >= worth(best)) {
			best = f
		}
	}
	// A replica that gave no answer may be the one that has the response.
	if best != nil && worth(best) == 1 && slices.ContainsFunc(d.failures, func(f failure) bool { return f.answer == nil }) {
		return nil
	}
	return best
}

// allows reports whether a replica may be given the request at all.
func (d *demand) allows(r *replica) bool {
	for i := range d.failures {
		f := &d.failures[i]
		isNoLarger := r.contextLimit > 0 && r.contextLimit <= f.booking.contextLimit
		if f.booking.replica == r || f.fault == tooLong && isNoLarger {
			return false
		}
	}
	switch {
	case d.owner != nil:
		return r == d.owner
	case d.stored != "": // one that drains still has its responses
		return r.trouble == ""
	default:
		return r.isUp()
	}
}

// book waits for a replica's first health check, rather than refuse a request that it might take.
func (p *pool) book(ctx context.Context, request *schedule.Request, d *demand, patience time.Duration) (booking, error) {
	var deadline <-chan time.Time
	for {
		b, checked, err := p.bookNow(request, d)
		if checked == nil {
			return b, err
		} else if deadline == nil {
			deadline = time.After(patience)
		}
		select {
		case <-checked:
		case <-deadline:
			return b, err
		case <-ctx.Done():
			return b, err
		}
	}
}

// bookNow puts in the request the name that the replicas have for its model. If no replica can take it,
// but one has yet to be checked, checked is closed when it is worth trying again.
func (p *pool) bookNow(request *schedule.Request, d *demand) (b booking, checked <-chan struct{}, err error) {
	p.Lock()
	defer p.Unlock()
	g, err := p.groupFor(request, d)
	if err != nil {
		return b, nil, err
	}
	now := p.now()
	t := task{d.route.pattern, request.Model}
	ticket, err := p.choose(request, d, g, now)
	isUnchecked := func(r *replica) bool { return r.trouble == notChecked }
	if errors.Is(err, schedule.ErrNoReplica) && d.owner == nil && slices.ContainsFunc(g.members, isUnchecked) {
		return b, p.changed, err
	} else if err != nil {
		return b, nil, err
	}
	r := p.replicas[ticket.Replica.Name]
	r.passOver(len(g.members)) // one that is in doubt gets one request at a time
	return booking{
		Ticket: ticket, replica: r, group: g, task: t, infers: d.route.infers, at: now,
		isSuspect: r.standings[t] != nil || r.standings[task{}] != nil, isProven: r.servedAt > 0 && r.failures == 0,
		keyVariable: r.backend.APIKeyEnv, contextLimit: r.contextLimit, accelerators: r.backend.Accelerators, hung: r.hung,
		takesSalt: r.takesSalt,
	}, nil, nil
}

func (p *pool) groupFor(request *schedule.Request, d *demand) (*group, error) {
	g, _ := p.groupOf(request.Model)
	if d.owner != nil && (d.owner.trouble != "" || p.replicas[d.owner.Name] != d.owner) {
		d.owner = nil
	}
	request.Model = cmp.Or(g.name, request.Model)
	switch {
	case d.owner != nil:
		g = &group{name: g.name}
		g.add(d.owner)
	case d.stored != "" && request.Model == "":
		g = p.everyReplica
	case len(g.members) == 0 && len(p.groups) > 1:
		return nil, p.unknownModel()
	}
	return g, nil
}

// choose offers the scheduler the best replicas first. What is held against the others is a guess, as the
// prompt's length is, and must not become a refusal.
func (p *pool) choose(request *schedule.Request, d *demand, g *group, now schedule.Time) (*schedule.Ticket, error) {
	t := task{d.route.pattern, request.Model}
	needed := min(request.Tokens, g.longestContext)
	fits := func(r *replica) bool { return (r.contextLimit == 0 || r.contextLimit >= needed) && d.allows(r) }
	isSound := func(r *replica) bool { return !r.isSlow(now) && !r.isEjectedFor(t, now) && fits(r) }
	// Replicas that fail fast look idle, so they would also get each other's retries.
	fewestFailures := math.MaxInt
	if len(d.failures) > 0 {
		for _, r := range g.members {
			if r.skip == 0 && isSound(r) {
				fewestFailures = min(fewestFailures, r.failures)
			}
		}
	}
	isPreferred := func(r *replica) bool {
		if r.skip > 0 {
			r.skip--
			return false
		}
		return r.failures <= fewestFailures && isSound(r)
	}
	for _, accepts := range [...]func(*replica) bool{isPreferred, isSound, fits, d.allows} {
		ticket, err := p.scheduler.Book(request, g.scheduled, func(i int) bool { return accepts(g.members[i]) }, now)
		if !errors.Is(err, schedule.ErrNoReplica) {
			return ticket, err
		}
	}
	return nil, schedule.ErrNoReplica
}

// hasBetter reports whether a booking's replica is down, while another that the demand allows is up.
func (p *pool) hasBetter(than booking, d *demand) bool {
	p.Lock()
	defer p.Unlock()
	g, _ := p.groupOf(than.task.model)
	return than.replica.trouble != "" && slices.ContainsFunc(g.members, d.allows)
}
