package tenant

import (
	"cmp"
	"container/list"
	"fmt"
	"math"
	"time"
)

// A Queue lets so many requests at one set of replicas, and holds the rest. The next is of the highest priority, and
// then of the tenant that has been served least for its weight.
type Queue struct {
	// Running counts the requests that it has let through.
	Running  int
	capacity int
	flows    map[*Tenant]*flow
	// served has, for each priority, how far the tenant that went last had come.
	served map[int]float64
}

// flow is one tenant's part of a queue.
type flow struct {
	tenant  *Tenant
	waiting list.List
	running int
	// served counts tokens for each unit of weight.
	served float64
}

// A Turn is one request's place.
type Turn struct {
	// Ready is closed when it may go on. It is nil if it did not have to wait.
	Ready chan struct{}

	flow          *flow
	tokens, bytes int
	place         *list.Element
}

const (
	// Unlimited is the capacity of replicas that show no load.
	Unlimited = math.MaxInt32
	// One tenant's waiting requests may take only part of the router's memory.
	maxWaiting      = 10_000
	maxWaitingBytes = 128 << 20
	// An output token costs about as much as this many of a prompt's, and a request itself as fixedCost.
	outputCost = 4
	fixedCost  = 16
)

// NewQueue has no capacity until it is resized.
func NewQueue() *Queue { return &Queue{flows: map[*Tenant]*flow{}, served: map[int]float64{}} }

// IsIdle reports whether it has no requests.
func (q *Queue) IsIdle() bool { return len(q.flows) == 0 }

// Join takes the tokens of a request's prompt, and the size of its body. Unless there is an error, Leave must follow.
func (q *Queue) Join(t *Tenant, tokens, bytes int) (*Turn, *LimitError) {
	hasRoom := q.Running < q.capacity
	if !hasRoom && t.Waiting > 0 && (t.Waiting >= maxWaiting || t.waitingBytes+bytes > maxWaitingBytes) {
		limit := fmt.Sprintf("%d waiting requests, or %d MiB of them", maxWaiting, maxWaitingBytes>>20)
		return nil, &LimitError{t.Name, limit, time.Second}
	}
	f := q.flows[t]
	if f == nil {
		f = &flow{tenant: t}
		q.flows[t] = f
	}
	if f.waiting.Len() == 0 { // it saves up no claim while it asks for nothing
		f.served = max(f.served, q.served[t.Priority])
	}
	turn := &Turn{flow: f, tokens: tokens, bytes: bytes}
	if hasRoom {
		q.start(turn)
		return turn, nil
	}
	turn.Ready = make(chan struct{})
	turn.place = f.waiting.PushBack(turn)
	t.Waiting++
	t.waitingBytes += bytes
	return turn, nil
}

func (q *Queue) start(turn *Turn) {
	f := turn.flow
	q.Running++
	f.running++
	q.served[f.tenant.Priority] = f.served
	f.charge(turn.tokens + fixedCost)
}

func (f *flow) charge(tokens int) { f.served += float64(tokens) / cmp.Or(f.tenant.Weight, 1) }

func (turn *Turn) stopWaiting() {
	f := turn.flow
	f.waiting.Remove(turn.place)
	turn.place = nil
	f.tenant.Waiting--
	f.tenant.waitingBytes -= turn.bytes
}

// Leave ends a turn, whether or not it still waits.
func (q *Queue) Leave(turn *Turn, outputTokens int) {
	f := turn.flow
	if turn.place != nil {
		turn.stopWaiting()
	} else {
		q.Running--
		f.running--
		f.charge(outputCost * outputTokens)
	}
	if f.running+f.waiting.Len() == 0 {
		delete(q.flows, f.tenant)
	}
	q.fill()
}

// Resize sets how many may run at once, which is at least one.
func (q *Queue) Resize(capacity int) {
	q.capacity = min(max(capacity, 1), Unlimited)
	q.fill()
}

func (q *Queue) fill() {
	for q.Running < q.capacity {
		var next *flow
		for _, f := range q.flows {
			if f.waiting.Len() > 0 && (next == nil || f.goesBefore(next)) {
				next = f
			}
		}
		if next == nil {
			return
		}
		turn := next.waiting.Front().Value.(*Turn)
		turn.stopWaiting()
		q.start(turn)
		close(turn.Ready)
	}
}

func (f *flow) goesBefore(other *flow) bool {
	a := f.tenant
	b := other.tenant
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(f.served, other.served), cmp.Compare(a.Name, b.Name)) < 0
}
