// Package tenant shares the replicas among the router's named clients: their keys, their limits, and a fair queue.
// It does no I/O and reads no clock. Nothing in it is safe for concurrent use.
package tenant

import (
	"crypto/sha256"
	"fmt"
	"math"
	"time"
)

// Digest is a key's SHA-256.
type Digest = [sha256.Size]byte

// Settings are one tenant's. A limit of zero is none.
type Settings struct {
	Name string
	Keys []Digest
	// Priority orders the queue strictly, the highest first. Within one, tokens are shared by Weight.
	Priority int
	Weight   float64
	// SharesCache lets its prompts meet those of other such tenants in the engines' prefix caches.
	SharesCache bool

	RequestsPerMinute, TokensPerMinute float64
	MaxInFlight                        int
}

// Tenant is what one has used.
type Tenant struct {
	Settings
	// InFlight includes the requests that wait, which hold waitingBytes.
	InFlight, Waiting int
	waitingBytes      int
	requests, tokens  debt
}

// debt is what has been used of a limit. It falls by the limit each minute.
type debt struct {
	amount float64
	at     time.Duration
}

func (d *debt) add(amount, perMinute float64, now time.Duration) {
	if perMinute == 0 {
		return
	}
	d.amount = max(max(d.amount-perMinute*(now-d.at).Minutes(), 0)+amount, 0)
	d.at = now
}

// waitFor is how long it is until there is room for an amount. One that is over the limit needs all of it.
func (d *debt) waitFor(amount, perMinute float64, now time.Duration) time.Duration {
	if perMinute == 0 {
		return 0
	}
	d.add(0, perMinute, now)
	excess := d.amount + min(amount, perMinute) - perMinute
	return time.Duration(math.Ceil(min(excess/perMinute, 1e6) * float64(time.Minute)))
}

// LimitError says that a tenant is over one of its own limits.
type LimitError struct {
	Tenant, Limit string
	RetryAfter    time.Duration
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s is at its limit of %s", e.Tenant, e.Limit)
}

// Begin counts a request by its prompt's tokens, unless it is over a limit. Otherwise End must follow.
func (t *Tenant) Begin(tokens int, now time.Duration) *LimitError {
	if t.MaxInFlight > 0 && t.InFlight >= t.MaxInFlight {
		return &LimitError{t.Name, fmt.Sprintf("%d requests in flight", t.MaxInFlight), time.Second}
	}
	if wait := t.requests.waitFor(1, t.RequestsPerMinute, now); wait > 0 {
		return &LimitError{t.Name, fmt.Sprintf("%g requests a minute", t.RequestsPerMinute), wait}
	}
	if wait := t.tokens.waitFor(float64(tokens), t.TokensPerMinute, now); wait > 0 {
		return &LimitError{t.Name, fmt.Sprintf("%.0f tokens a minute", t.TokensPerMinute), wait}
	}
	t.InFlight++
	t.requests.add(1, t.RequestsPerMinute, now)
	t.tokens.add(float64(tokens), t.TokensPerMinute, now)
	return nil
}

// End takes the tokens that the request used beyond those that Begin counted, which may be fewer than none.
func (t *Tenant) End(moreTokens int, now time.Duration) {
	t.InFlight--
	t.tokens.add(float64(moreTokens), t.TokensPerMinute, now)
}
