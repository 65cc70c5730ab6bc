package bar_test

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"testing"

	"chiphours/internal/logs/format/textlog/bar"
)

// FuzzParse requires that a draw lies within its line, and that its figures are finite and not negative.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"Epoch 3:  40%|####  | 4/10 [01:02<01:33, 15.5s/it, loss=[1.5]]{'loss': 1}",
		"train: 12it [00:05, 2.4it/s]",
		"6.66G/10.0G [1:00:05<?, ?B/s]",
		"40/40 ━━━━━━━━━━━━━━━━━━━━ 3s 75ms/step - loss: 0.5 - val_loss: 0.6",
		" 7/40 [====>.........] - ETA: 1s - loss: 0.5",
		"Epoch 1/2 ━━━━━━━━━━━━ 30/30 0:00:03 • 0:00:00 9.50it/s v_num: 0",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		d, found := bar.Parse(line)
		if !found {
			return
		}
		if d.Length <= 0 || d.Length > len(line) {
			t.Fatalf("the draw takes %d bytes of %d", d.Length, len(line))
		}
		for _, part := range [][]byte{d.Label, d.Postfix, d.Unit} {
			if !bytes.Contains(line[:d.Length], part) {
				t.Errorf("%q is not in the draw", part)
			}
		}
		for _, figure := range []float64{float64(d.Count), float64(d.Total), d.Seconds, d.Passed()} {
			if figure < 0 || math.IsNaN(figure) || math.IsInf(figure, 0) {
				t.Errorf("%+v has the figure %v", d, figure)
			}
		}
	})
}

// FuzzTqdm requires that what tqdm draws is read back, whatever another writer glues onto it.
func FuzzTqdm(f *testing.F) {
	f.Add("Epoch 3", uint32(4), uint32(10), uint32(62), "{'loss': 1.5}")
	f.Add("", uint32(0), uint32(1_000_000), uint32(400_000), " 5/10 [00:01<00:01, 5it/s]")
	plainLabel := regexp.MustCompile(`^(\w+( \w+)*)?$`)
	f.Fuzz(func(t *testing.T, label string, count, total, seconds uint32, glued string) {
		if !plainLabel.MatchString(label) || count > total || total == 0 {
			return
		}
		elapsed := fmt.Sprintf("%02d:%02d", seconds/60%60, seconds%60)
		if seconds >= 3600 {
			elapsed = fmt.Sprint(seconds/3600, ":", elapsed)
		}
		percent := 100 * int64(count) / int64(total)
		drawn := fmt.Sprintf("%s: %3d%%|##  | %d/%d [%s<00:07,  2.50it/s, loss=1]", label, percent, count, total, elapsed)
		d, found := bar.Parse([]byte(drawn + glued))
		got := fmt.Sprint(found, string(d.Label), d.Count, d.Total, math.Floor(d.Seconds), d.Length)
		if want := fmt.Sprint(true, label, count, total, float64(seconds), len(drawn)); got != want {
			t.Errorf("%s gives %s, want %s", drawn, got, want)
		}
	})
}
