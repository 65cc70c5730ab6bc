package review

import (
	"math"
	"slices"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
)

// sums are what Figures are made from.
type sums struct {
	jobs, uncounted int
	// lastJob and lastUncounted are the serials of the last that were counted.
	lastJob, lastUncounted int
	// ended, unpriced and cost go by accelerator-seconds, which are whole for a scheduler's records and so add up exactly.
	ended          [fleet.EndingCount]float64
	unpriced, cost float64
	// uses are few, and a list of them is faster to add to than a map.
	uses     []use
	lostCost float64
	// sampled and heldIdle are in accelerator-hours.
	sampled, heldIdle, heldIdleCost float64
}

// A use has accelerator-hours.
type use struct {
	name  string
	hours float64
}

func (s *sums) indexOf(name string) int {
	return slices.IndexFunc(s.uses, func(u use) bool { return u.name == name })
}

func (s *sums) effective() float64 {
	if i := s.indexOf(fleet.Effective); i >= 0 {
		return s.uses[i].hours
	}
	return 0
}

const secondsInHour = float64(time.Hour / time.Second)

func (s *sums) addAllocation(serial int, a *fleet.Allocation, part event.Interval, info *classInfo) {
	if s.lastJob != serial {
		s.lastJob = serial
		s.jobs++
	}
	if !info.isCounted && s.lastUncounted != serial {
		s.lastUncounted = serial
		s.uncounted++
	}
	held := a.HeldFor(part).Seconds() * info.cards
	s.ended[a.Ending] += held
	if info.isPriced {
		s.cost += held * info.price
	} else {
		s.unpriced += held
	}
}

func (s *sums) addUses(names []string, hours []float64, share float64, info *classInfo) {
	for i, amount := range hours {
		if amount == 0 {
			continue
		}
		if place := s.indexOf(names[i]); place >= 0 {
			s.uses[place].hours += amount * share
		} else {
			s.uses = append(s.uses, use{names[i], amount * share})
		}
		if names[i] != fleet.Effective {
			s.lostCost += amount * share * info.price
		}
	}
}

// allocated is in accelerator-hours.
func (s *sums) allocated() (hours float64) {
	for _, held := range s.ended {
		hours += held
	}
	return hours / secondsInHour
}

func (s *sums) logged() (hours float64) {
	for _, u := range s.uses {
		hours += u.hours
	}
	return hours
}

// hasCost is false if none of the hours has a price.
func (s *sums) hasCost(prices Prices) bool {
	allocated := s.allocated()
	return len(prices) > 0 && (allocated == 0 || s.unpriced/secondsInHour < allocated)
}

func isProductive(name string) bool {
	return name == fleet.Effective || slices.Contains(fleet.InsideProductive, name)
}

// figures has nothing of capacity.
func (s *sums) figures(prices Prices) Figures {
	f := Figures{Jobs: s.jobs, UncountedJobs: s.uncounted, Ended: map[string]float64{}, Lost: map[string]float64{}}
	allocated := s.allocated()
	logged := s.logged()
	if allocated == 0 && s.uncounted > 0 {
		return f
	}
	f.Allocated = new(tidy(allocated))
	for ending, held := range s.ended {
		if held > 0 {
			f.Ended[fleet.Ending(ending).String()] = tidy(held / secondsInHour)
		}
	}
	f.Logged = tidy(logged)
	f.LoggedPercent = percent(min(logged, allocated), allocated)
	if len(prices) > 0 {
		f.Unpriced = tidy(s.unpriced / secondsInHour)
	}
	if s.hasCost(prices) {
		f.AllocatedCost = new(tidy(s.cost / secondsInHour))
	}
	s.addActivity(&f)
	if f.Logged == 0 {
		return f
	}
	productive := 0.0
	for _, u := range s.uses {
		if isProductive(u.name) {
			productive += u.hours
		}
		if u.name != fleet.Effective && tidy(u.hours) > 0 {
			f.Lost[u.name] = tidy(u.hours)
		}
	}
	f.Productive = new(tidy(productive))
	f.Effective = new(tidy(s.effective()))
	f.GoodputPercent = percent(productive, logged)
	f.EffectiveGoodputPercent = percent(s.effective(), logged)
	if f.AllocatedCost != nil {
		f.LostCost = new(tidy(s.lostCost))
	}
	return f
}

// tidy drops the digits that depend on the order of addition.
func tidy(n float64) float64 { return math.Round(n*1e6) / 1e6 }

func percent(part, whole float64) *float64 {
	if whole <= 0 {
		return nil
	}
	return new(tidy(100 * part / whole))
}
