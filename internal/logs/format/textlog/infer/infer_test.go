package infer_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"chiphours/internal/logs/format/textlog/infer"
	"chiphours/internal/stamp"
)

// repeat prints some lines for n from 1 to count. Besides {n}, they may hold its multiples {n0} and {n00},
// a {date} and a {clock} that move on by a minute, a {loss} that falls, and a {noise} that is about 5.
func repeat(count int, lines ...string) string {
	var b strings.Builder
	for n := 1; n <= count; n++ {
		at := time.Date(2026, 3, 4, 10, n, 0, 0, time.UTC)
		values := strings.NewReplacer(
			"{n}", strconv.Itoa(n), "{n0}", strconv.Itoa(10*n), "{n00}", strconv.Itoa(100*n),
			"{date}", at.Format(time.DateTime), "{clock}", at.Format(time.TimeOnly),
			"{loss}", fmt.Sprintf("%.4f", 0.1+2/float64(n)), "{noise}", fmt.Sprintf("%.2f", 5+0.1*float64(n*7%5)),
		)
		b.WriteString(values.Replace(strings.Join(lines, "\n")) + "\n")
	}
	return b.String()
}

// tqdm draws a bar whose steps take two seconds.
func tqdm(label string, total int) string {
	var draws []string
	for n := range total + 1 {
		times := fmt.Sprintf("[%02d:%02d<00:00,  2.00s/it]", 2*n/60, 2*n%60)
		draws = append(draws, fmt.Sprintf("%s%3d%%|#####| %d/%d %s", label, 100*n/total, n, total, times))
	}
	return strings.Join(draws, "\n")
}

func profileOf(log string, options infer.Options) (infer.Finding, error) {
	var lines []infer.Line
	for line := range strings.SplitSeq(log, "\n") {
		lines = append(lines, infer.Line{Whole: []byte(line), Message: []byte(line)})
	}
	return infer.Profile(lines, options)
}

// written is the part of a profile that says how it reads a log, without its patterns.
type written struct {
	Caveat     string
	TimeFormat string `yaml:"time_format"`
	Rules      []struct {
		Event  string
		Totals []int64
	}
}

func mustInfer(t *testing.T, log string, options infer.Options) (infer.Finding, written) {
	t.Helper()
	finding, err := profileOf(log, options)
	if err != nil {
		t.Fatal(err)
	}
	if !infer.MayShowTraining([]byte(log)) {
		t.Error("the quick test rules the log out")
	}
	var p written
	if err := yaml.Unmarshal([]byte(finding.YAML), &p); err != nil {
		t.Fatal(err)
	}
	return finding, p
}

// events lists those of the rules, with any totals, but not the fault that every profile has.
func (p written) events() string {
	var events []string
	for _, r := range p.Rules {
		if r.Totals != nil {
			events = append(events, fmt.Sprint(r.Event, r.Totals))
		} else if r.Event != "fault" {
			events = append(events, r.Event)
		}
	}
	return strings.Join(events, " ")
}

func TestRefusalsSayWhatIsMissing(t *testing.T) {
	for _, c := range []struct{ name, log, want string }{
		{"no times", repeat(9, "step {n0} loss {loss}"), "are counted on 9 lines, but none has a"},
		{"a forecast is no time", repeat(9, "step {n0} loss {loss} remaining time {noise}"), "none has a timestamp"},
		{"a part is no step's time", repeat(9, "step {n0} loss {loss} data time {noise}"), "none has a timestamp"},
		{"a bare bar", tqdm("", 20), "it has progress bars, but nothing shows training"},
		{"preparation", tqdm("Tokenizing train split: ", 20), "it has progress bars, but nothing shows training"},
		{"a solver", repeat(9, "{date} iteration {n} residual {loss}"), "lines that count, but nothing shows training"},
		{"evaluation alone", repeat(9, "{date} Test: [{n}/9] loss {loss}"), "an evaluation, but none of training"},
		{
			"Rich's last bar", "Epoch 9/9 ━━━━━━━━━━ 90/90 0:02:13 • 0:00:00 0.68it/s loss: 0.1",
			"shows only the last epoch",
		},
		{
			"Lightning's second epoch", "Epoch 1/1 ━━━━━━━━━━ 90/90 0:02:13 • 0:00:00 0.68it/s v_num: 0.000",
			"shows only the last epoch",
		},
	} {
		if _, err := profileOf(c.log, infer.Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", c.name, err, c.want)
		}
	}
}

func TestATextWithNoCountIsNotALog(t *testing.T) {
	for _, log := range []string{"", "Training notes\nThe loss was fine.", repeat(9, "{date} the server is up")} {
		if _, err := profileOf(log, infer.Options{}); !errors.Is(err, infer.ErrNothingCounts) {
			t.Errorf("%.30q: %v", log, err)
		}
	}
}

func TestTheStepsAndTheirTimes(t *testing.T) {
	inEpochs := repeat(3, "epoch {n} batch 1/3 loss 0.9 took 5.2s", "epoch {n} batch 2/3 loss 0.8 took 5.1s",
		"epoch {n} batch 3/3 loss 0.7 took 5.3s")
	for _, c := range []struct{ log, steps, times string }{
		{repeat(9, "{date} iter {n0} loss {loss}"), `"iter"`, "timestamps"},
		{repeat(9, "[{clock}] [{n0}/90] loss {loss}"), "a count", "timestamps"},
		{repeat(9, "step {n0} loss {loss} at 1772618{n}00.5"), `"step"`, "timestamps"},
		{repeat(9, "{date} tokens {n00} step {n} loss {loss}"), `"step"`, "timestamps"},
		{repeat(9, "{date} running on {n0} steps, loss {loss}"), `"steps"`, "timestamps"},
		{repeat(9, "{date} step number {n0} loss {loss}"), `"step"`, "timestamps"},
		{repeat(9, "{date} Loss after {n0} batches: {loss}"), `"batches"`, "timestamps"},
		{repeat(9, "{date} loss {loss}"), "lines with no count, one each", "timestamps"},
		{repeat(9, "step {n0} loss {loss} elapsed {n00}s"), `"step"`, "a running total"},
		{repeat(9, "step {n0} loss {loss} ({noise} sec/step)"), `"step"`, "the seconds per step"},
		{repeat(9, "step {n0} loss {loss} {noise} it/s"), `"step"`, "the steps per second"},
		{repeat(9, "step {n0} loss {loss} time {noise} data time 0.01"), `"step"`, "the logged steps' own lengths"},
		{repeat(9, "Epoch {n}: loss {loss}, took {noise}s"), "the epochs", "each line's duration"},
		{inEpochs, `"batch" within epochs`, "each line's duration"},
		{tqdm("Training: ", 20), "a progress bar", "its clock"},
		{repeat(3, tqdm("", 20), "Epoch {n}: loss {loss}"), "a progress bar within epochs", "its clock"},
		{
			repeat(9, "step {n0} loss {loss}") + "Training finished in 95.2 seconds",
			`"step"`, "the length of the whole training",
		},
	} {
		want := fmt.Sprintf("steps from %s, times from %s;", c.steps, c.times)
		if finding, _ := mustInfer(t, c.log, infer.Options{}); !strings.HasPrefix(finding.Summary, want) {
			t.Errorf("%.50q: %s\nwant %s", c.log, finding.Summary, want)
		}
	}
}

func TestWhatTheOtherLinesMark(t *testing.T) {
	const step = "{date} step {n0} loss {loss}"
	const result = "Validation accuracy {loss}"
	for _, c := range []struct{ name, log, want string }{
		{"a result", repeat(9, step, "{date} "+result), "step_end phase_progress"},
		{"an announcement", repeat(9, step, "{date} Running evaluation"), "step_end phase_start"},
		{"a skipped evaluation", repeat(9, step, "{date} Skipping evaluation"), "step_end"},
		{"a warning", repeat(9, step, "{date} Warning: please save the test set"), "step_end"},
		{
			"a save's two lines", repeat(9, step, "{date} Saving model", "{date} Model saved"),
			"step_end save_start save_end",
		},
		{"a saved picture", repeat(9, step, "{date} Saved sample images"), "step_end"},
		{
			"saves that get one pattern",
			repeat(9, step, "{date} INFO Saved checkpoint to the folder named after its run and step as last",
				"{date} INFO Saved checkpoint to the folder named after its run and step as best"),
			"step_end save_end",
		},
		{"a banner", "2026-03-04 10:00:00 Using device cuda\n" + repeat(9, step), "step_end job_start"},
		{"an old date", "2025-01-01 10:00:00 Built from source\n" + repeat(9, step), "step_end"},
		{"a resume", "Resuming from step 5\n" + repeat(9, step), "step_end resume"},
		{"no resume", "Not resuming from step 5\n" + repeat(9, step), "step_end"},
		{"an end", repeat(9, step) + "Training complete", "step_end job_end"},
		{"headings", repeat(3, "Epoch {n}/3", tqdm("train: ", 20)), "step_end[20] epoch_start"},
		{"a labelled bar", repeat(3, tqdm("train: ", 20), tqdm("valid: ", 5)), "step_end[20] phase_progress"},
		{
			"a shorter bar", repeat(3, tqdm("", 20), "loss {loss}", tqdm("", 5)),
			"step_end[20] setting phase_progress[5]",
		},
		{
			"a shorter bar with training's label",
			repeat(3, tqdm("Epoch {n}/3: ", 20), tqdm("Epoch {n}/3: ", 5), result),
			"step_end[20] phase_progress phase_progress[5]",
		},
	} {
		if _, p := mustInfer(t, c.log, infer.Options{}); p.events() != c.want {
			t.Errorf("%s: %s, want %s", c.name, p.events(), c.want)
		}
	}
}

func TestAPartOfALogGetsRulesForWhatMayYetCome(t *testing.T) {
	log := "a first line\n" + repeat(9, "{date} step {n0} loss {loss}")
	finding, p := mustInfer(t, log, infer.Options{Partial: true})
	if want := "step_end phase_progress save_end"; p.events() != want || finding.First != 1 {
		t.Errorf("%s from line %d, want %s from line 1", p.events(), finding.First, want)
	}
	want := "any evaluation or save counts as productive (later in the log, common wordings are looked for)"
	if !strings.HasSuffix(finding.Summary, want) {
		t.Errorf("the summary is %q, though none was seen", finding.Summary)
	}
}

func TestBothReadingsOfAnOpenTimeAreNamed(t *testing.T) {
	_, p := mustInfer(t, repeat(9, "step {n0} loss {loss} time {noise}"), infer.Options{})
	if !strings.Contains(p.Caveat, "the last step's alone, which would make the hours 10 times more") {
		t.Errorf("the caveat is %q", p.Caveat)
	}
}

func TestTheUserSettlesTheOrderOfDayAndMonth(t *testing.T) {
	log := repeat(9, "03/04/26 {clock} step {n0} loss {loss}")
	_, open := mustInfer(t, log, infer.Options{})
	if !strings.Contains(open.Caveat, "--date-order") {
		t.Errorf("the caveat is %q", open.Caveat)
	}
	_, settled := mustInfer(t, log, infer.Options{DateOrder: stamp.DayFirst})
	formats := []string{open.TimeFormat, settled.TimeFormat}
	if !slices.Equal(formats, []string{"%m/%d/%y %H:%M:%S", "%d/%m/%y %H:%M:%S"}) {
		t.Errorf("the formats are %q", formats)
	}
}
