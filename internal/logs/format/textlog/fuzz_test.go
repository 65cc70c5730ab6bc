package textlog_test

import (
	"fmt"
	"strings"
	"testing"

	"chiphours/internal/logs/format/formattest"
)

// FuzzGrowing prints its lines five times, with a count in place of each #. However the log is cut as it grows,
// it must give the same events, which can be stored and make a ledger with no gap.
func FuzzGrowing(f *testing.F) {
	for _, seed := range []string{
		"2026-03-04 10:0#:00 step #0 loss 0.#\n2026-03-04 10:0#:30 saving checkpoint to a/#0\n",
		"epoch # loss 1.# time 12.5s\r\nval_loss 2 took 3s\r\n",
		"\rEpoch #: 50%|  | 1/2 [00:01<00:01, 1it/s]\rEpoch #: 100%|  | 2/2 [00:02<00:00, 1it/s, loss=0.#]\n",
		"Epoch #/5\n40/40 - 3s - 75ms/step - loss: 0.# - val_loss: 0.6\n",
	} {
		f.Add(seed, uint64(1))
	}
	f.Add("epoc#loss1.  time#12.5s\r\nval_loss 2 took 3s\r\n", uint64(27))
	f.Fuzz(func(t *testing.T, lines string, cuts uint64) {
		log := "\n"
		for n := range 5 {
			log += strings.ReplaceAll(lines, "#", fmt.Sprint(n+1))
		}
		whole, err := readWhole(builtIn, log)
		if err := formattest.CheckEvents(whole); err != nil {
			t.Error(err)
		}
		validLedger(t, whole)
		got := formattest.Describe(readGrowing(builtIn, log, 2, cuts))
		if want := formattest.Describe(whole, err); got != want {
			t.Errorf("as it grows it gives\n%swant\n%s", got, want)
		}
	})
}
