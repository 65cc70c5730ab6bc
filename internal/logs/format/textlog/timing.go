package textlog

// Timing says how a rule's line lies in time to what it reports, and how it bears on the lines around it.
type Timing struct {
	// Estimate has a checkpoint with no duration take the delay of the next step.
	// On a save's start, it says that no line may mark the end.
	Estimate bool `yaml:"estimate"`
	// Async says that the save goes on in the background.
	Async bool `yaml:"async"`
	// MayWait says that the program may then have waited for it without a word, unless a line unblocks it.
	MayWait bool `yaml:"may_wait"`
	// Unblocks says that the save held up training until this line, whatever a
	// timer gives. The rule then has the last word on Async.
	Unblocks bool `yaml:"unblocks"`
	// Waits says that the program may have waited for the previous save before it printed this start.
	Waits bool `yaml:"waits"`
	// StepLags says that the step that a save names may be one short of the step line before it, which it holds.
	StepLags bool `yaml:"step_lags"`
	// Buffered says that a step's line may be printed only after a save, phase or end that followed the step.
	Buffered bool `yaml:"buffered"`
	// FromLoop says that the length on an attempt's first step line runs from the start of the loop.
	FromLoop bool `yaml:"from_loop"`
	// AfterWait has a phase's start count only during a wait for slices, which it ends.
	AfterWait bool `yaml:"after_wait"`
	// Row marks a row of a table under the matched line above. That line takes the longest of the rows' lengths.
	Row bool `yaml:"row"`
	// BeforeStep says that the line has nothing but figures, which belong to the next step line.
	BeforeStep bool `yaml:"before_step"`
	// DevicesPerAccelerator divides the number of accelerators that the profile's other lines give.
	DevicesPerAccelerator int32 `yaml:"devices_per_accelerator"`
}
