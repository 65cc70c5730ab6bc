package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/event"
	"chiphours/internal/logs"
	"chiphours/internal/logs/scrape"
)

// dcgmFlag is the Prometheus server that has the GPUs' series.
type dcgmFlag struct {
	address string
	// DCGM is nil if none is given.
	*scrape.DCGM
}

func (f *dcgmFlag) register(command *cobra.Command, purpose string) {
	command.Flags().StringVar(&f.address, "prometheus", "", prometheusUsage+"; DCGM's series are read, "+purpose)
}

func (f *dcgmFlag) parse() (err error) {
	if f.address == "" {
		return nil
	}
	if f.DCGM, err = scrape.NewDCGM(f.address); err != nil {
		return fmt.Errorf("--prometheus: %w", err)
	}
	return nil
}

// xidsOf asks about the times in which some jobs ran, within some bounds.
func (f *dcgmFlag) xidsOf(ctx context.Context, jobs []*logs.Job, bounds event.Interval) (clues []event.Event, err error) {
	if f.DCGM == nil {
		return nil, nil
	}
	const (
		// An Xid may be seen a little after the end that it caused.
		seenWithin = 5 * time.Minute
		// joinWithin spares a query for each of many short jobs.
		joinWithin = 12 * time.Hour
	)
	var spans []event.Interval
	for _, job := range jobs {
		for _, m := range job.Members {
			span := event.Interval{Start: m.Summary.Span.Start, End: m.Summary.Span.End.Add(seenWithin)}
			if part := span.Clip(bounds); span.Start != 0 && !span.Start.Undated() && part.Length() > 0 {
				spans = append(spans, part)
			}
		}
	}
	slices.SortFunc(spans, func(a, b event.Interval) int { return int(a.Start.Sub(b.Start)) })
	for len(spans) > 0 {
		span := spans[0]
		for ; len(spans) > 0 && spans[0].Distance(span) <= joinWithin; spans = spans[1:] {
			span = span.Cover(spans[0])
		}
		found, err := f.Xids(ctx, span)
		if err != nil {
			return nil, err
		}
		clues = append(clues, found...)
	}
	return clues, nil
}

func (f *dcgmFlag) warnings() []string {
	if f.DCGM == nil {
		return nil
	}
	return f.Warnings
}
