package wandb_test

import (
	"bytes"
	"slices"
	"testing"
	"testing/iotest"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/textlog"
	"chiphours/internal/logs/format/wandb"
)

var runFormat = wandb.Format(textlog.NewReader(nil).Format())

func decode(data []byte) (format.Result, error) {
	return formattest.Read(runFormat, formattest.Text("run.wandb", string(data), format.Settings{}))
}

// FuzzRecords frames its input itself, since no random change passes a checksum. The events must be such as can be
// stored, however the bytes come.
func FuzzRecords(f *testing.F) {
	between := []byte("\xff|\xff")
	for _, records := range [][][]byte{
		{start(), loss(10, 5), row(15, 5, item("val_loss", "2")), loss(20, 10), stats(22), message(18, integer(2, 25))},
		{start(), output(1, "step 1 loss 3\n"), output(2, "step 2 loss 2\n"), output(3, "step 3 loss 1\n"), message(23)},
	} {
		f.Add(bytes.Join(records, between))
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		data := file(bytes.Split(records, between)...)
		whole, err := decode(data)
		if err := formattest.CheckEvents(whole); err != nil {
			t.Error(err)
		}
		opened := formattest.Text("run.wandb", string(data), format.Settings{})
		opened.Reader = iotest.OneByteReader(opened.Reader)
		got := formattest.Describe(formattest.Read(runFormat, opened))
		if want := formattest.Describe(whole, err); got != want {
			t.Errorf("byte by byte it gives\n%swant\n%s", got, want)
		}
	})
}

// FuzzDamage requires that overwriting a file's bytes may lose steps, but neither adds nor moves one.
func FuzzDamage(f *testing.F) {
	const steps = 12
	records := [][]byte{start()}
	for step := 1; step <= steps; step++ {
		records = append(records, loss(10*step, 5*step), text(99, string(make([]byte, 7000))))
	}
	sound := file(records...)
	f.Add(uint(40), []byte{0xff})
	f.Add(uint(32765), make([]byte, 20))
	f.Fuzz(func(t *testing.T, at uint, patch []byte) {
		data := slices.Clone(sound)
		copy(data[at%uint(len(data)):], patch)
		result, _ := decode(data) // it may be refused
		for _, s := range result.Segments {
			for _, e := range s.Events {
				if e.Kind == event.StepEnd && e.Time != origin+event.Time(e.Step*2e9) {
					t.Errorf("step %d is at %v", e.Step, e.Time.Sub(origin))
				}
			}
		}
	})
}
