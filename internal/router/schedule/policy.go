package schedule

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Round is one decision under way.
type Round struct {
	Request *Request
	// Candidates are the replicas that are left.
	Candidates []*Replica
	Now        Time
	Settings   *Settings
	Random     *rand.Rand

	// turn numbers the decision, and medianSpeed is the candidates'; zero if none is measured.
	turn        uint64
	medianSpeed float64
	past        history
	// foreign is the share of the fleet's requests that other routers send, and recurrence that of uncommon
	// tokens which come again.
	foreign, recurrence float64
	// probed is set by a scorer that picks a replica in order to learn about it.
	probed *Replica
}

// Filter reports whether a replica may take the request.
type Filter func(*Round, *Replica) bool

// Scorer gives each candidate from 0 to 100, the best highest.
type Scorer func(round *Round, scores []float64)

// Neutral is the score of a replica about which a scorer knows nothing.
const Neutral = 50

var (
	filters = map[string]Filter{}
	scorers = map[string]Scorer{}
)

// Settings are the plugins' arguments.
type Settings struct {
	// MaxWaiting is the least-request filter's limit.
	MaxWaiting int
	// TTFTWeight is least-latency's TTFTTPOTWeightFactor. With ScoreHalfMeasured, a replica that has one metric is scored on that.
	TTFTWeight        float64
	ScoreHalfMeasured bool
	// Prefix and TopMatches are prefix-cache's.
	Prefix     Layout
	TopMatches int
}

// DefaultSettings are Kthena's.
func DefaultSettings() Settings {
	return Settings{MaxWaiting: 10, TTFTWeight: 0.5, Prefix: Layout{BlockBytes: 64, MaxBlocks: 128, CacheBlocks: 50_000}, TopMatches: 5}
}

// Weighted names a scorer and its weight.
type Weighted struct {
	Name   string
	Weight int
}

// Policy is a list of filters and of scorers. It never changes, so it can be shared.
type Policy struct {
	Name    string
	Scorers []Weighted
	// Layout is how to cut the prompts for it. It has no blocks if no scorer looks at them.
	Layout   Layout
	settings Settings
	filters  []Filter
}

// NewPolicy fails for a plugin that there is not.
func NewPolicy(name string, filterNames []string, weighted []Weighted, settings Settings) (*Policy, error) {
	p := &Policy{Name: name, Scorers: weighted, settings: settings}
	for _, name := range filterNames {
		p.filters = append(p.filters, filters[name])
		if filters[name] == nil {
			return nil, missing("filter", name, slices.Collect(maps.Keys(filters)))
		}
	}
	for _, w := range weighted {
		switch {
		case scorers[w.Name] == nil:
			return nil, missing("scorer", w.Name, slices.Collect(maps.Keys(scorers)))
		case w.Name == prefixCache:
			p.Layout = settings.Prefix
		case w.Name == Predicted && p.Layout.MaxBlocks == 0:
			p.Layout = Layout{BlockBytes: 256, MaxBlocks: 256}
		}
	}
	return p, nil
}

func missing(kind, name string, known []string) error {
	slices.Sort(known)
	return fmt.Errorf("chiphours has no %s named %q; it has %s", kind, name, strings.Join(known, ", "))
}

// kthena is the policy that Kthena's Helm chart sets.
const kthena = "kthena"

// PolicyNames lists what Named takes, the default first.
func PolicyNames() []string {
	names := slices.Concat(slices.Collect(maps.Keys(scorers)), slices.Collect(maps.Keys(filters)), []string{kthena})
	slices.Sort(names)
	return append([]string{Predicted}, slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == Predicted })...)
}

// Named returns the policy of one plugin, as a filter, a scorer or both; or Kthena's own.
func Named(name string, settings Settings) (*Policy, error) {
	var filterNames []string
	var weighted []Weighted
	if filters[name] != nil {
		filterNames = []string{name}
	}
	switch {
	case name == kthena:
		filterNames = []string{leastRequest}
		weighted = []Weighted{{leastRequest, 1}, {gpuUsage, 1}, {leastLatency, 1}, {prefixCache, 1}}
	case scorers[name] != nil:
		weighted = []Weighted{{name, 1}}
	case filterNames == nil:
		return nil, missing("policy", name, PolicyNames())
	}
	return NewPolicy(name, filterNames, weighted, settings)
}
