package report

import "slices"

// HasOnlyRecords reports whether it has sources, and they are all a scheduler's.
func (j *Job) HasOnlyRecords() bool {
	return len(j.Sources) > 0 && !slices.ContainsFunc(j.Sources, func(s Source) bool { return !s.isRecord })
}

// HeldNone reports whether its scheduler's records show that it had no accelerators.
func (j *Job) HeldNone() bool {
	return j.AcceleratorHours == nil && slices.ContainsFunc(j.Sources, func(s Source) bool { return s.isCounted })
}

// HowToCount says how to give it a count. --accelerators is for every job, so it would replace those that others have.
func (j *Job) HowToCount() string {
	switch {
	case j.HasOnlyRecords():
		return "sacct's AllocTRES with gres/gpu"
	case j.isAmongCounted:
		return "--job NAME --accelerators N"
	default:
		return "--accelerators N"
	}
}

// WarnOfUncounted is for a report that was asked for a price.
func (r *Report) WarnOfUncounted() {
	for _, j := range r.Jobs {
		if j.Cost == nil && j.AcceleratorHours != nil {
			j.Warnings = append(j.Warnings, "--price gives no one price for its accelerators, so its cost is not known")
		} else if j.Cost == nil && !j.HeldNone() {
			j.Warnings = append(j.Warnings, "--price needs the number of accelerators, which the logs do not give; add "+j.HowToCount())
		}
	}
}
