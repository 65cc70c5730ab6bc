package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/fleet/review"
	"chiphours/internal/ledger"
)

// This file has the flags that several commands share. A flag's help is the same in each, up to a semicolon or its
// default. After a semicolon comes what only that command does with it.

const (
	jobUsage        = "the job's `name`"
	profileUsage    = "YAML `file` of patterns for a text log (repeatable)"
	outputUsage     = "`path` to write to"
	prometheusUsage = "`URL` of a Prometheus server"
	notifyUsage     = "`URL` of a webhook"
	writeTokenUsage = "the server's `token` for sending events (better given as CHIPHOURS_WRITE_TOKEN)"
	sloUsage        = "what a good request is within"
	shedUsage       = "refuse a request that is expected to miss --slo"
	policyUsage     = "`name` of the routing policy"
	configUsage     = "the router's YAML `file`"
	graceUsage      = "how long the work under way has to finish after SIGTERM"
	sinceUsage      = "how far back to look"
	atUsage         = "the `time` to take for the present, or now"
	byUsage         = "`groupings`, such as account,week"
	noLogsUsage     = "send only the scheduler's records, and read no job's logs"
	everyUsage      = "pause between rounds"
)

// periodFlags are parsed later, since their zone is another flag's.
type periodFlags struct{ from, to, month string }

func (f *periodFlags) addPeriod(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.from, "from", "", "start of the period: a `time`, or now")
	flags.StringVar(&f.to, "to", "", "end of the period: a `time`, or now")
	flags.StringVar(&f.month, "month", "", "the period, as a `month` such as 2026-04")
}

// addAccounting adds the flags that change which category a second is in.
func addAccounting(command *cobra.Command, options *ledger.Options) {
	flags := command.Flags()
	options.StallAfter = ledger.DefaultStallAfter
	flags.BoolVar(&options.BlockingDataLoading, "blocking-data-loading", false,
		"count every data load as lost time, not only those before the first step")
	flags.Var(durationFlag{&options.StallAfter}, "stall-after", "least delay of a step that counts as a stall")
}

func addPeak(command *cobra.Command, peak *float64) {
	command.Flags().Var(peakFlag{peak}, "peak-tflops",
		"peak `TFLOP/s` of one accelerator, for MFU (default: by its model)")
}

const priceUsage = "`price` of an accelerator-hour, in any currency"

func addPrices(command *cobra.Command, prices *review.Prices) {
	*prices = review.Prices{}
	command.Flags().Var(pricesFlag(*prices), "price", priceUsage+"; or by type, as h100=3,a100=1.50 (repeatable)")
}

type pricesFlag review.Prices

func (f pricesFlag) Set(list string) error { return review.Prices(f).Add(list) }
func (pricesFlag) String() string          { return "" }
func (pricesFlag) Type() string            { return "price" }

// addAccelerators takes what to add to the flag's help.
func addAccelerators(command *cobra.Command, count *int, more string) {
	command.Flags().Var(countFlag{count}, "accelerators",
		"`number` of accelerators that a job holds"+more+" (default: from the logs)")
}

func addCapacity(command *cobra.Command, count *int) {
	command.Flags().Var(countFlag{count}, "capacity",
		"the cluster's `number` of accelerators (default: from its events)")
}

// countFlag accepts a number of accelerators.
type countFlag struct{ value *int }

func (f countFlag) Set(text string) (err error) {
	const maxAccelerators = 1 << 30
	*f.value, err = strconv.Atoi(text)
	if err != nil || *f.value < 0 || *f.value > maxAccelerators {
		return errors.New("want a positive number under 2^30")
	}
	return nil
}

func (f countFlag) String() string { return strconv.Itoa(*f.value) }
func (countFlag) Type() string     { return "number" }

// hangFlag accepts auto, which leaves the limit to the command, or a length. A length of 0 is never.
type hangFlag struct {
	isAuto bool
	after  time.Duration
}

// add takes what the command does about a hang.
func (f *hangFlag) add(command *cobra.Command, action string) {
	command.Flags().Var(f, "hang-after", "least time with no step for which a job is hung, auto, or 0 for never; "+action)
}

func (f *hangFlag) Set(text string) error {
	*f = hangFlag{isAuto: text == "auto"}
	if !f.isAuto && (durationFlag{&f.after}).Set(text) != nil {
		return errors.New("want auto, or a length such as 10m")
	}
	return nil
}

func (f *hangFlag) String() string {
	if f.isAuto {
		return "auto"
	}
	return durationFlag{&f.after}.String()
}

func (*hangFlag) Type() string { return "duration" }
