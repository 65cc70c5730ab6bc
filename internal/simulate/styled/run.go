package styled

import (
	"math/rand/v2"
	"time"
)

// The run that every style prints. It crosses a midnight, on a day that cannot be taken for a month.
const (
	Epochs      = 6
	EpochSteps  = 200
	StepTime    = 1500 * time.Millisecond
	evalBatches = 30
	evalTime    = 800 * time.Millisecond
	saveTime    = 6 * time.Second
	setUpTime   = 20 * time.Second
	downTime    = 10 * time.Minute
	// A run that is killed dies after this step of this epoch.
	killedEpoch, killedStep = 4, 120
)

var start = time.Date(2026, 3, 27, 23, 41, 7, 0, time.UTC)

// Truth is what happened.
type Truth struct {
	Productive, Lost, Evaluation, Saves time.Duration
	// Resolution is the most by which the log can leave any of those in doubt.
	Resolution time.Duration
}

// Print returns a style's log of the run.
func Print(s Style, seed uint64) ([]byte, Truth) {
	p := &printer{Style: s, random: rand.New(rand.NewPCG(seed, 2)), now: start}
	if s.Killed {
		p.launch(1, killedEpoch)
		p.raw("Traceback (most recent call last):\n  File \"train.py\", line 88, in <module>\n    loss = train_step(batch)\nRuntimeError: CUDA error\n")
		p.now = p.now.Add(downTime)
		p.launch(killedEpoch, 0)
	} else {
		p.launch(1, 0)
	}
	p.truth.Resolution = s.resolution()
	return p.bytes(), p.truth
}

// launch runs from an epoch to the end, or until it dies in the given epoch.
func (p *printer) launch(from, diesIn int) {
	p.line("Using device cuda:0 with seed 17")
	p.line("Loaded 6400 examples from data/corpus")
	p.line("The model has 11,689,512 parameters")
	p.now = p.now.Add(setUpTime)
	p.launched = p.now
	for p.epoch = from; p.epoch <= Epochs; p.epoch++ {
		p.line(p.Heading)
		if p.epoch == diesIn {
			p.truth.Lost += p.train(killedStep)
			p.raw("\n")
			return
		}
		p.truth.Productive += p.train(EpochSteps)
		p.line(p.Summary)
		p.evaluate()
		if p.SaveEnd != "" {
			p.line(p.SaveStart)
			p.now = p.now.Add(saveTime)
			p.truth.Saves += saveTime
			p.line(p.SaveEnd)
		}
	}
}

func (p *printer) train(steps int) time.Duration {
	p.begin(EpochSteps)
	if p.IsBar {
		p.draw(p.Step)
	}
	for p.step < steps {
		p.take(StepTime)
		switch {
		case p.IsBar:
			p.draw(p.Step)
		case p.Stride > 0 && p.step%p.Stride == 0 || p.step == EpochSteps:
			p.line(p.Step)
			p.lastLine = p.now
			p.lastStep = p.step
		}
		if p.Noisy && !p.IsBar && p.random.IntN(300) == 0 {
			p.raw("/opt/lib/loader.py:557: UserWarning: This DataLoader will create 8 worker processes\n  warnings.warn(message)\n")
		}
	}
	if p.IsBar && p.step == EpochSteps {
		p.closeBar(p.Step)
	}
	return p.now.Sub(p.began)
}

func (p *printer) evaluate() {
	if p.EvalStart+p.EvalStep+p.EvalEnd == "" {
		return
	}
	p.line(p.EvalStart)
	p.begin(evalBatches)
	for p.step < evalBatches {
		p.take(evalTime)
		if p.IsBar {
			p.draw(p.EvalStep)
		} else if p.step%5 == 0 {
			p.line(p.EvalStep)
		}
	}
	if p.IsBar {
		p.closeBar(p.EvalStep)
	}
	p.line(p.EvalEnd)
	p.truth.Evaluation += p.now.Sub(p.began)
}

// begin starts a pass over so many batches.
func (p *printer) begin(steps int) {
	p.step = 0
	p.steps = steps
	p.lastStep = 0
	p.began = p.now
	p.lastLine = p.now
}

// take runs a step, within a tenth of its usual time.
func (p *printer) take(usual time.Duration) {
	p.own = time.Duration(float64(usual) * (0.9 + 0.2*p.random.Float64()))
	p.now = p.now.Add(p.own)
	p.step++
}

// resolution allows for a rounded time at each end of each epoch, and for the steps before a launch's first line.
func (s *Style) resolution() time.Duration {
	resolution := 2*Epochs*time.Second + time.Duration(s.Stride)*StepTime/5
	if _, unit := s.length(0); s.Clock == "" && !s.IsBar && s.Stride > 0 {
		resolution += unit * Epochs * EpochSteps / time.Duration(s.Stride) // each line's length may be rounded down
	}
	if s.Sampled {
		resolution += Epochs * EpochSteps * StepTime / 40
	}
	if s.Killed && s.Stride > 0 {
		resolution += time.Duration(killedStep%s.Stride) * StepTime
	}
	return resolution
}
