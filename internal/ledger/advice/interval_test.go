package advice_test

import (
	"math"
	"testing"

	"chiphours/internal/ledger/advice"
	"chiphours/internal/testenv"
)

const day = 86400

// mtbf is for 12,000 GPUs in nodes of 8 that fail at a rate per 1,000 node-days.
func mtbf(rate float64) float64 { return 1000 * day / (12_000 / 8 * rate) }

func TestPublishedIntervals(t *testing.T) {
	for _, c := range []struct {
		model               advice.Model
		young, daly, within float64
	}{
		{advice.Model{Save: 300, MTBF: 54.0 * day / 419}, 2585, 2389, 0.5},
		{advice.Model{Save: 60, MTBF: 54.0 * day / 419}, 1156, 1116, 0.5},
		{advice.Model{Save: 60, MTBF: 50_000 * 3600}, 146_969.4, 0, 0.05},
		{advice.Model{Save: 300, MTBF: mtbf(1)}, 5878.8, 0, 0.05},
		{advice.Model{Save: 10, MTBF: mtbf(6.5)}, 421.0, 0, 0.05},
		{advice.Model{Save: 300, MTBF: mtbf(6.5)}, 2305.8, 0, 0.05},
		{advice.Model{Save: 200, MTBF: 100}, 200, 100, 0},
	} {
		if got := c.model.Young(); !testenv.Within(got-c.young, c.within) {
			t.Errorf("%+v: Young gives %v, want %v", c.model, got, c.young)
		}
		if got := c.model.Daly(); c.daly != 0 && !testenv.Within(got-c.daly, c.within) {
			t.Errorf("%+v: Daly gives %v, want %v", c.model, got, c.daly)
		}
	}
}

func TestGoodputAgreesWithMetasEstimate(t *testing.T) {
	const restart = 300
	for ettr, m := range map[float64]advice.Model{0.8979: {Save: 300, MTBF: mtbf(1)}, 0.9205: {Save: 10, MTBF: mtbf(6.5)}} {
		if got := m.Goodput(m.Young()) * math.Exp(-restart/m.MTBF); !testenv.Within(got-ettr, 0.003) {
			t.Errorf("%+v: %v, want about %v", m, got, ettr)
		}
		if best := m.Daly(); m.Goodput(best) < m.Goodput(0.98*best) || m.Goodput(best) < m.Goodput(1.02*best) {
			t.Errorf("%+v: Daly's interval is not the best", m)
		}
	}
}
