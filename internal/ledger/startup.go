package ledger

import "time"

const (
	// startupSteps is how many steps after an attempt's first may still be compiling.
	startupSteps = 4
	// startupFactor is how many times the usual time they must all exceed.
	startupFactor = 2
)

// findStartup books the excess of an attempt's first records. It takes the usual time at the first.
func (a *attempt) findStartup(u usual) {
	if a.finished() == 0 {
		return
	}
	a.startup[0] = u.excess(a.records[0].net, a.steps(0))
	allSlow := a.isSlow(0, u)
	for k := 1; k < min(a.finished(), len(a.startup)); k++ {
		stepsBefore := a.records[k].step - a.records[0].step
		secondStepHung := stepsBefore == 1 && a.stallOf(k) > 0
		if stepsBefore > startupSteps || !allSlow && !secondStepHung {
			return
		}
		u = a.usualAt(k)
		allSlow = allSlow && a.isSlow(k, u)
		// An untimed pause has taken the excess of its record.
		if (allSlow || secondStepHung) && !a.hasPause(k) {
			a.startup[k] = u.excess(a.records[k].net, a.steps(k))
		}
	}
}

func (a *attempt) isSlow(record int, u usual) bool {
	return u.known && a.records[record].net > u.timeFor(startupFactor*a.steps(record))
}

func (a *attempt) startupOf(record int) time.Duration {
	if record < len(a.startup) {
		return a.startup[record]
	}
	return 0
}

// lastStartup returns the last record that has any start-up, or else the first.
func (a *attempt) lastStartup() int {
	last := len(a.startup) - 1
	for last > 0 && a.startup[last] == 0 {
		last--
	}
	return last
}
