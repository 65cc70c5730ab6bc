package report

import (
	"chiphours/internal/fleet"
	"chiphours/internal/fleet/review"
	"chiphours/internal/ledger"
)

// PriceOf returns what an accelerator-hour of a job costs.
// It is zero, which leaves money out, if the job's type has no price or its attempts' types have different ones.
func PriceOf(l *ledger.Ledger, prices review.Prices) float64 {
	if len(prices) == 0 {
		return 0
	}
	class := fleet.Class{Labels: fleet.NewLabels(l.Labels)}
	price, _ := prices.Of(&class)
	for _, a := range l.Attempts {
		if a.Model == "" || a.Model == class.Model {
			continue
		}
		isFirst := class.Model == ""
		class.Model = a.Model
		own, _ := prices.Of(&class)
		if !isFirst && own != price {
			return 0
		}
		price = own
	}
	return price
}

// addCosts leaves a total out unless every job in it has a price.
func (f *Fleet) addCosts(jobs []*Job) {
	var all, logged, lost, effective float64
	for _, j := range jobs {
		if j.TotalAcceleratorHours == nil {
			continue
		}
		if j.Price == 0 {
			return
		}
		all += j.Price * *j.TotalAcceleratorHours
		if j.EffectiveAcceleratorHours != nil {
			logged += j.Price * *j.TotalAcceleratorHours
			lost += j.Price * (*j.TotalAcceleratorHours - j.AcceleratorHours[ledger.Productive])
			effective += j.Price * *j.EffectiveAcceleratorHours
		}
	}
	if f.AllJobs > 0 {
		f.AllCost = new(tidy(all))
	}
	if f.Jobs > 0 {
		f.Cost = new(tidy(logged))
		f.LostCost = new(tidy(lost))
		f.EffectiveCost = new(tidy(effective))
	}
}
