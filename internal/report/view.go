package report

import (
	"errors"
	"fmt"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/query"
)

// ParseView reads a query time, a window and exclusions, any of which may be empty.
// An error begins with the name of the one at fault.
func ParseView(at, from, to string, exclude []string, zone *time.Location) (queryTime event.Time, view ledger.View, err error) {
	if queryTime, err = parseInstant(at, zone); err != nil {
		return 0, view, fmt.Errorf("at: %w", err)
	}
	if view.From, err = parseInstant(from, zone); err != nil {
		return 0, view, fmt.Errorf("from: %w", err)
	}
	if view.To, err = parseInstant(to, zone); err != nil {
		return 0, view, fmt.Errorf("to: %w", err)
	}
	if view.To != 0 && view.To <= view.From {
		return 0, view, errors.New("to: the window must end after it starts")
	}
	for _, text := range exclude {
		cut, err := query.Interval(text, zone)
		if err != nil {
			return 0, view, fmt.Errorf("exclude: %w", err)
		}
		view.Exclude = append(view.Exclude, cut)
	}
	return queryTime, view, nil
}

// parseInstant returns zero for an empty text.
func parseInstant(text string, zone *time.Location) (event.Time, error) {
	if text == "" {
		return 0, nil
	}
	return query.Time(text, zone)
}
