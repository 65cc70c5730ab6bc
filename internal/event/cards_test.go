package event_test

import (
	"testing"

	"chiphours/internal/event"
	"chiphours/internal/testenv"
)

func TestASliceIsItsShareOfACard(t *testing.T) {
	for kind, want := range map[string]float64{
		"": 0, "h100": 0, "a100_80gb": 0, "nvidia_h100_80gb_hbm3": 0, "7g.80gb": 0, "a30_4g.24gb": 0,
		"1g.10gb": 1. / 7, "nvidia_h100_80gb_hbm3_3g.40gb": 3. / 7, "a100-2g_20gb": 2. / 7,
		"nvidia.com/mig-1g.5gb": 1. / 7,
		"1g.10gb+me":            1. / 7, "1c.3g.20gb": 1. / 7, "H100_2g.24gb": 2. / 7,
		"1g.6gb": .25, "NVIDIA A30 2g.12gb": .5, "rtx_pro_6000_1g.24gb": .25,
	} {
		var cards event.Cards
		cards.Add(kind, 3)
		if got := cards.Share(); !testenv.Within(got-want, 1e-9) {
			t.Errorf("%q has a share of %v, want %v", kind, got, want)
		}
	}
}

func TestSlicesFillWholeCards(t *testing.T) {
	for slices, want := range map[int64]int{0: 0, 1: 1, 7: 1, 8: 2, 700: 100} {
		var cards event.Cards
		cards.Add("1g.5gb", slices)
		if got := cards.Whole(); got != want {
			t.Errorf("%d sevenths need %d cards, want %d", slices, got, want)
		}
	}
}
