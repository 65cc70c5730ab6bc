// Package styled prints one known training run in any of many styles, as home-made loops and progress bars would.
package styled

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Style is how a program prints. Its templates have placeholders in braces, which print.go fills in.
type Style struct {
	// Clock is the layout of each line's timestamp, or empty.
	Clock string
	// Step is the line of a step. It is drawn over itself if IsBar, and printed once an epoch if Stride is zero.
	Step   string
	IsBar  bool
	Stride int
	// Heading and Summary open and close an epoch. Either may be empty.
	Heading, Summary string
	// EvalStart, EvalStep and EvalEnd are the lines of an evaluation. With none of them, none is run.
	EvalStart, EvalStep, EvalEnd string
	// SaveStart and SaveEnd are those of a save. With neither, it takes no time.
	SaveStart, SaveEnd string
	// Length writes a duration.
	Length string
	// Prefix is a launcher's, and Ranks how many processes print each line.
	Prefix string
	Ranks  int
	// Killed says that the run dies once, and resumes from the epoch before.
	Killed bool
	// Sampled says that the steps' times are only those of some steps.
	Sampled bool
	// Noisy adds warnings, and Windows saves the file as PowerShell does.
	Noisy, Windows bool
}

var (
	clocks = []string{
		"2006-01-02 15:04:05,000 - train - INFO - ", "[2006-01-02 15:04:05] ", "2006-01-02T15:04:05.000000Z ",
		"I0102 15:04:05.000000 4242 train.py:88] ", "02/01/2006 15:04:05 ", "01/02/2006 03:04:05 PM INFO ",
		"02.01.2006 15:04:05 | ", "Jan _2 15:04:05 ", "Mon Jan _2 15:04:05 2006 ", "Mon 02 Jan 2006 15:04:05 INFO ",
		"[15:04:05] ", "03:04:05 PM ", "15:04:05.000 | INFO | ", "06/01/02 15:04:05 INFO ", "[01/02 15:04:05 main]: ",
		"20060102_150405 ", "2006/01/02 15:04:05 - ", "01/02 03:04:05 PM ", "January 2, 2006 15:04:05: ", "06-01-02 15:04:05.000 - INFO: ",
	}
	counts = []string{
		"step {global}", "Iter: {global}", "iteration {global}/{all}", "global_step={global}", "[{global}/{all}]", "Step {global,}",
		"Epoch {epoch} step {global}", "Epoch [{epoch}/{epochs}], Step [{step}/{steps}]", "Epoch: [{epoch0}][{step}/{steps}]",
		"epoch {epoch} | batch {step}/{steps}", "Train Epoch: {epoch} [{step}/{steps} ({percent}%)]", "[{epoch}/{epochs}][{step}/{steps}]",
		"epoch={epoch0}, iter={step}", "Ep {epoch} It {step} of {steps}",
	}
	epochCounts = []string{"Epoch {epoch}/{epochs}", "epoch: {epoch0}", "[Epoch {epoch}]", "Epoch {epoch} of {epochs} finished"}
	figures     = []string{
		" loss {loss}", ", Loss: {loss}, lr: 3.0e-04", " | train_loss={loss} | acc={score}", " total_loss: {loss}  grad_norm: {score}",
		"\tLoss {loss} ({loss})\tPrec@1 {score}", " - loss: {loss} - mem 5120M",
	}
	// timers tell the time of a line that has no timestamp.
	timers = []string{
		" elapsed: {elapsed}", " | total time {elapsed}", " ({elapsed})", " took {lap}", " | ms/batch {msPerStep}", " {rate} it/s",
		" ({perStep} sec/step)", " eta: {eta} elapsed: {elapsed}",
	}
	sampledTimers = []string{"  eta: {eta}  time: {own}  data: 0.0012", " Time {own} ({mean}) Data 0.001 (0.002)", " step_time: {own}"}
	epochTimers   = []string{" time: {lap}", " took {lap}", " | Epoch Time: {lap}", " elapsed: {elapsed}"}
	lengths       = []string{"seconds", "s", "clock", "units"}
	bars          = []Style{
		{Step: "Epoch {epoch}/{epochs}: {tqdm}, loss={loss}]", EvalStep: "Validation: {tqdm}]"},
		{Step: "{tqdm}]", Heading: "Epoch {epoch}", Summary: "train loss {loss}", EvalStep: "{tqdm}]", EvalEnd: "val loss {loss}"},
		{Step: "Training: {tqdm}]", Summary: "Epoch {epoch}: loss={loss}", EvalStep: "Evaluating: {tqdm}]"},
		{Step: "train epoch {epoch0} loss {loss}: {tqdm}]"},
		{Step: "{keras2}", Heading: "Epoch {epoch}/{epochs}"},
		{Step: "{keras3}", Heading: "Epoch {epoch}/{epochs}"},
		{Step: "Epoch {epoch0}/{epochs} {rich} loss: {loss}"},
		{Step: "   {epoch}/{epochs}   2.4G   {loss}   {score}   31   640: {tqdm}]", Heading: "   Epoch   GPU_mem   box_loss   cls_loss   Instances   Size",
			EvalStep: "   Class   Images   Box(P   R   mAP50): {tqdm}]"},
	}
	headings = []string{"", "", "Epoch {epoch}/{epochs}", "=== Starting epoch {epoch} ==="}
	prefixes = []string{"", "", "", "[rank{rank}]: ", "{rank}: ", "(Trainer pid=77{rank}) "}
)

// Random returns the style of a seed.
func Random(seed uint64) Style {
	r := rand.New(rand.NewPCG(seed, 1))
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	oneIn := func(n int) bool { return r.IntN(n) == 0 }

	var s Style
	switch kind := r.IntN(10); {
	case kind < 4:
		s = Style{Clock: pick(clocks), Step: pick(counts) + pick(figures), Heading: pick(headings), Stride: []int{1, 10, 20, 25}[r.IntN(4)]}
	case kind < 5:
		s = Style{Clock: pick(clocks), Step: pick(epochCounts) + pick(figures), Heading: "Starting epoch {epoch}"}
	case kind < 7:
		s = Style{Step: pick(counts) + pick(figures), Heading: pick(headings), Stride: []int{10, 20}[r.IntN(2)], Sampled: oneIn(3)}
		if s.Sampled {
			s.Step += pick(sampledTimers)
		} else {
			s.Step += pick(timers)
		}
	case kind < 8:
		s = Style{Step: pick(epochCounts) + pick(figures) + pick(epochTimers)}
	default:
		s = bars[r.IntN(len(bars))]
		s.IsBar = true
		s.Stride = 1
	}
	s.Length = pick(lengths)
	s.chooseEvaluation(r.IntN(4))
	if s.Clock != "" && s.Stride > 0 && oneIn(2) {
		s.SaveStart = "Saving checkpoint to out/epoch_{epoch}.pt"
		s.SaveEnd = "Checkpoint saved"
	}
	if s.Ranks = 1; !s.IsBar {
		if s.Prefix = pick(prefixes); s.Prefix != "" && oneIn(2) {
			s.Ranks = 2
		}
	}
	s.Killed = oneIn(3) && s.Stride > 0
	s.Noisy, s.Windows = oneIn(2), oneIn(8)
	return s
}

func (s *Style) chooseEvaluation(choice int) {
	switch {
	case s.IsBar || choice == 0:
	case s.Clock == "" || choice == 1:
		s.EvalEnd = "Validation loss {loss}, took {evaluation}"
	case choice == 2:
		s.EvalStart = "Running evaluation"
		s.EvalEnd = "val_loss: {loss} val_acc: {score}"
	default:
		s.EvalStep = "Test: [{step}/{steps}] loss {loss}"
		s.EvalEnd = "Test accuracy {score}"
	}
}

// length writes a duration, and returns how finely.
func (s *Style) length(d time.Duration) (text string, unit time.Duration) {
	whole := int(d / time.Second)
	switch s.Length {
	case "seconds":
		return fmt.Sprintf("%.2f seconds", d.Seconds()), 10 * time.Millisecond
	case "s":
		return fmt.Sprintf("%.1fs", d.Seconds()), 100 * time.Millisecond
	case "clock":
		return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60), time.Second
	default:
		return fmt.Sprintf("%dm %ds", whole/60, whole%60), time.Second
	}
}
