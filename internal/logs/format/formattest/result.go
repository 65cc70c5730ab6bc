package formattest

import (
	"fmt"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
)

// Describe words what a reader gave, so that two readings can be compared.
func Describe(result format.Result, err error) string {
	var text strings.Builder
	fmt.Fprintln(&text, err, result.Warnings)
	for _, s := range result.Segments {
		fmt.Fprintln(&text, s.Key, Outline(s, 0), Values(s, event.Loss))
	}
	return text.String()
}

// CheckEvents returns an error for an event whose time or step could not be stored.
func CheckEvents(result format.Result) error {
	for _, s := range result.Segments {
		for _, e := range s.Events {
			if _, err := event.FromTime(e.Time.UTC()); err != nil {
				return fmt.Errorf("%v: %w", e.Kind, err)
			}
			if e.Step < event.NoStep || e.Step > event.MaxStep {
				return fmt.Errorf("%v has the step %d", e.Kind, e.Step)
			}
		}
	}
	return nil
}
