package review

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// Query says what to add up.
type Query struct {
	// Period may have either side zero, for as far as the jobs go.
	Period event.Interval
	// Zone is that of days, weeks and months.
	Zone *time.Location
	// By is from ParseGroupings.
	By []string
	// Labels keeps only the allocations that have them all.
	Labels map[string]string
	// Capacity counts accelerators. If it is zero, the clusters' sizes are used.
	Capacity int
	Prices   Prices
	// Now keeps hours that have not come from being idle. It may be zero.
	Now event.Time
	// Roster may be nil.
	Roster *RosterQuery
}

// Groupings are those that ParseGroupings takes, besides a label.
var Groupings = []string{
	"account", "user", "partition", "qos", "namespace", "queue", "cluster", "accelerator_type", "size", "ending",
	"day", "week", "month",
}

const (
	// LabelPrefix begins a grouping by a label.
	LabelPrefix  = "label:"
	maxGroupings = 4
)

var otherNames = map[string]string{"type": "accelerator_type", "accelerator": "accelerator_type", "state": "ending"}

// ParseGroupings reads a list such as "account,week". Any other name is a label's, with or without LabelPrefix.
func ParseGroupings(lists ...string) (by []string, err error) {
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if known := knownGrouping(name); known != "" {
			name = known
		}
		if slices.Contains(by, name) || isCalendar(name) && slices.ContainsFunc(by, isCalendar) {
			return nil, errors.New("give each grouping once, and only one of day, week and month")
		}
		by = append(by, name)
	}
	if len(by) > maxGroupings {
		return nil, fmt.Errorf("give at most %d groupings", maxGroupings)
	}
	return by, nil
}

func knownGrouping(name string) string {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	if slices.Contains(Groupings, name) {
		return name
	}
	return otherNames[name]
}

// LabelOf returns the label that a grouping goes by, if it is none of Groupings.
func LabelOf(grouping string) (key string, isLabel bool) {
	return strings.TrimPrefix(grouping, LabelPrefix), !slices.Contains(Groupings, grouping)
}

// Prices are those of an accelerator-hour, by type in lower case. That of the empty type is for all the others.
type Prices map[string]float64

// Add reads a list such as "2.50" or "h100=3,a100=1.50".
func (p Prices) Add(list string) error {
	const maxPrice = 1e12
	for item := range strings.SplitSeq(list, ",") {
		model, number, isTyped := strings.Cut(item, "=")
		if !isTyped {
			model = ""
			number = item
		}
		model = strings.ToLower(strings.TrimSpace(model))
		price, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || math.IsNaN(price) || price < 0 || price > maxPrice {
			return fmt.Errorf("%q is not a price such as 2.50 or h100=3", item)
		}
		// A decimal comma would otherwise give a price of its cents.
		if _, isRepeated := p[model]; isRepeated || !isTyped && strings.Contains(list, ",") && !strings.HasPrefix(list, item+",") {
			return fmt.Errorf("%q gives a price twice, or one for all types after another; write decimals with a point", list)
		}
		p[model] = price
	}
	return nil
}

// HasAny reports whether anything costs money.
func (p Prices) HasAny() bool {
	for _, price := range p {
		if price > 0 {
			return true
		}
	}
	return false
}

// Of takes the longest type that is a whole word of the model, so that a100 prices nvidia_a100_80gb and a10 does not.
// Several types in one allocation have a price only if it is the same for all.
func (p Prices) Of(class *fleet.Class) (price float64, known bool) {
	models := event.SplitModels(strings.ToLower(class.Model))
	if len(models) == 0 {
		models = []string{strings.ToLower(class.Labels.Map()["accelerator_type"])}
	}
	for i, model := range models {
		best := ""
		for name := range p {
			if (len(name) > len(best) || len(name) == len(best) && name < best) && hasWord(model, name) {
				best = name
			}
		}
		one, isPriced := p[best]
		if !isPriced || i > 0 && one != price {
			return 0, false
		}
		price = one
	}
	return price, true
}

func hasWord(text, word string) bool {
	spaced := func(s string) string {
		isSeparator := func(r rune) bool { return strings.ContainsRune(" _-:/", r) }
		return " " + strings.Join(strings.FieldsFunc(s, isSeparator), " ") + " "
	}
	return strings.Contains(spaced(text), spaced(word))
}
