package infer_test

import (
	"strings"
	"testing"

	"chiphours/internal/logs/format/textlog"
	"chiphours/internal/logs/format/textlog/infer"
)

// FuzzProfile prints its lines six times with figures that move, since few random texts count anything.
// What is inferred must be the same each time, and a profile that a user could give.
func FuzzProfile(f *testing.F) {
	for _, seed := range []string{
		"{date} step {n0}/100 loss={loss}\n{date} val_loss {noise}\n{date} saved a/ckpt-{n0}",
		"Epoch [{n}] iter {n00} | loss: {loss} | time {noise}s (eta 1:00:00)",
		"{clock} 第{n}轮 损失 {loss}",
		"{'epoch': {n}, 'loss': {loss}, 'elapsed': {n0}}",
		tqdm("Epoch\xb0 {n}: ", 2),
		tqdm("Epoch {n}: ", 2) + "\n" + tqdm("val: ", 1),
	} {
		f.Add(seed, false, false)
	}
	f.Add("Epoch\xff0%|#| 0/2 [p0:00<00:00,  2.0poch {n}:  50%|#| 1/2 [00:02<", true, false)
	f.Fuzz(func(t *testing.T, lines string, partial, supervised bool) {
		log := repeat(6, lines)
		options := infer.Options{Partial: partial, Supervised: supervised}
		finding, err := profileOf(log, options)
		if again, _ := profileOf(log, options); again != finding {
			t.Fatalf("it gives\n%s\nand then\n%s", finding.YAML, again.YAML)
		}
		if err != nil {
			return
		}
		if _, err := textlog.ParseProfile(strings.NewReader(finding.YAML)); err != nil {
			t.Errorf("%v\n%s", err, finding.YAML)
		}
		if finding.First < 0 || finding.First > strings.Count(log, "\n") {
			t.Errorf("the first step is at line %d", finding.First)
		}
	})
}
