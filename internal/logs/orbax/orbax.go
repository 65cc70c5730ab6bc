// Package orbax sums up the timers inside Orbax's saves and restores, under the
// names of ml-goodput-measurement's CheckpointBadputCalculator.
package orbax

import (
	"fmt"
	"io"
	"math"
	"slices"

	"chiphours/internal/event"
	"chiphours/internal/textio"
)

type entry struct {
	EventType string   `json:"event_type"`
	Step      *float64 `json:"step"`
	Directory string   `json:"directory"`

	ManagerBlocking      *float64 `json:"checkpoint_manager_blocking_duration_secs"`
	CheckpointerBlocking *float64 `json:"checkpointer_blocking_duration_secs"`
	WaitForPrevious      *float64 `json:"wait_for_prev_duration_secs"`
	GetOldSteps          *float64 `json:"get_old_steps_duration_secs"`
	Manager              *float64 `json:"checkpoint_manager_duration_secs"`
	Checkpointer         *float64 `json:"checkpointer_duration_secs"`
	Broadcast            *float64 `json:"broadcast_duration_secs"`
}

func (e entry) timers() map[string]*float64 {
	if e.EventType == "save" {
		return map[string]*float64{
			"checkpoint_manager_blocking": e.ManagerBlocking, "checkpointer_blocking": e.CheckpointerBlocking,
			"wait_for_prev": e.WaitForPrevious, "get_old_steps": e.GetOldSteps,
		}
	}
	if e.Broadcast != nil && *e.Broadcast == 0 { // this host took no part
		e.Broadcast = nil
	}
	return map[string]*float64{"checkpoint_manager": e.Manager, "restore": e.Checkpointer, "broadcast": e.Broadcast}
}

// checkpoint is what every host's entries of one save or restore share.
type checkpoint struct {
	step float64
	tier event.Tier
}

// Statistics reads JSON Lines. A checkpoint's time is the mean over the hosts
// that give one, and a timer that none gives is left out.
func Statistics(r io.Reader) (map[string]float64, error) {
	byTimer := map[string]map[checkpoint][]float64{}
	lines := textio.NewLines(r)
	for lines.Next() {
		var e entry
		if err := textio.DecodeJSON(lines.Bytes(), &e); err != nil {
			return nil, fmt.Errorf("line %d: %w", lines.Number(), err)
		}
		key := checkpoint{event.NoStep, event.TierOf(e.Directory)}
		if e.Step != nil {
			key.step = *e.Step
		}
		if e.EventType == "emergency_restore" {
			key.tier = event.Local
		}
		for name, seconds := range e.timers() {
			if seconds == nil {
				continue
			} else if byTimer[name] == nil {
				byTimer[name] = map[checkpoint][]float64{}
			}
			byTimer[name][key] = append(byTimer[name][key], *seconds)
		}
	}
	figures := map[string]float64{}
	for name, checkpoints := range byTimer {
		var means []float64
		for _, hosts := range checkpoints {
			means = append(means, sum(hosts)/float64(len(hosts)))
		}
		for figure, value := range describe(means) {
			figures[figure+"_"+name+"_time"] = value
		}
	}
	return figures, lines.Err()
}

func describe(values []float64) map[string]float64 {
	slices.Sort(values)
	n := float64(len(values))
	total := sum(values)
	squares := 0.0
	for _, v := range values {
		squares += (v - total/n) * (v - total/n)
	}
	return map[string]float64{
		"total": total, "average": total / n, "minimum": values[0], "maximum": values[len(values)-1],
		"standard_deviation": math.Sqrt(squares / max(n-1, 1)),
	}
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
