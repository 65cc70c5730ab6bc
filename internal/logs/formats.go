package logs

import (
	"bytes"
	"cmp"
	"errors"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/entries"
	"chiphours/internal/logs/format/envelope"
	"chiphours/internal/logs/format/flight"
	"chiphours/internal/logs/format/mlflow"
	"chiphours/internal/logs/format/pods"
	"chiphours/internal/logs/format/profiler"
	"chiphours/internal/logs/format/prom"
	"chiphours/internal/logs/format/ray"
	"chiphours/internal/logs/format/sacct"
	"chiphours/internal/logs/format/systemds"
	"chiphours/internal/logs/format/table"
	"chiphours/internal/logs/format/textlog"
	"chiphours/internal/logs/format/tfevents"
	"chiphours/internal/logs/format/wandb"
	"chiphours/internal/logs/source"
	"chiphours/internal/textio"
)

// These name the formats, for the commands' help.
const (
	Supported = `  ml-goodput-measurement and Orbax entries (JSON Lines or a Cloud Logging export)
  chiphours events, and the logs of chiphours run
  any training program's output that counts steps or epochs, and has timestamps, durations or progress bars
  such output from kubectl logs, the kubelet, Docker, Cloud Logging, Loki, Fluent Bit or CloudWatch
  TensorBoard event files
  W&B's run folders, and MLflow's mlruns folder or mlflow.db
  tables with a step or epoch, and a timestamp, elapsed total or duration (CSV, TSV or JSON Lines)
  Trainer's trainer_state.json, and LLaMA-Factory's trainer_log.jsonl
  Slurm's sacct output, with its header
  Kubernetes pods, jobs and nodes, from kubectl get -o json or -o yaml
  Ray Train's export events`
	SupportedWorkers = `  the Python package's snapshots, and a chiphours server's URL
  SystemDS's output with -stats or -fedStats
  Prometheus metrics of the JVM, Go, Python, DCGM and Ray Train: a URL, or a saved scrape
  traces of PyTorch's profiler
  Ray Train's export events`
	SupportedWaits = `  Slurm's sacct output, with its header
  Kubernetes pods and Kueue's workloads, from kubectl get -o json or -o yaml
  Prometheus metrics of Ray, kube-scheduler and Kueue: a URL, or a saved scrape
  chiphours events with queue phases or placements, and a chiphours server's URL`
)

var statisticsFormat = format.Format{
	Holds: format.Workers, About: "SystemDS's output, for chiphours workers",
	Bid: format.BidIf(systemds.Detect), New: format.Whole(systemds.Read),
}

// formats chooses among all the formats.
type formats struct {
	// all is in the order that settles a tie.
	all []format.Format
	// binary formats are known by their signatures, though a flight recorder's dump can be text too.
	binary []format.Format
	text   *textlog.Reader
	table  table.Options
}

func newFormats(options Options) *formats {
	text := textlog.NewReader(options.Profiles)
	binary := []format.Format{tfevents.Format, wandb.Format(text.Format()), mlflow.Database, flight.NewFormat()}
	return &formats{text: text, table: options.Table, binary: binary, all: []format.Format{
		wandb.Notes,
		wandb.Summary,
		mlflow.Folder,
		mlflow.Metric,
		entries.Format,
		ray.Format,
		{
			Holds: format.Events | format.Waits | format.Allocations, About: "sacct's output, for chiphours fleet, report or placement", Late: true,
			Bid: format.BidIf(sacct.Detect), New: format.Whole(sacct.Read),
		},
		sacct.EventsFormat,
		{About: "a router's access log, for chiphours slo", Bid: format.BidIf(isAccessLog)},
		{
			Holds: format.Workers | format.Waits, About: "a Prometheus scrape, for chiphours workers or placement",
			Bid: format.BidIf(prom.Detect), New: format.Whole(prom.Read),
		},
		{
			Holds: format.Workers, About: "a profiler's trace, for chiphours workers",
			Bid: format.BidIf(profiler.Detect), New: format.Whole(profiler.Read),
		},
		pods.Format,
		statisticsFormat,
		options.Table.Format(),
		text.Format(),
	}}
}

// isAccessLog looks for the key that gives the version in each line of a router's access log.
func isAccessLog(head []byte) bool { return bytes.Contains(head, []byte(`"chiphours_access"`)) }

var (
	errEmpty      = errors.New("it is empty")
	errBinary     = errors.New("it is binary, or UTF-16 with no byte-order mark, and no file of TensorBoard, W&B or MLflow")
	errNoReadings = errors.New("it has no statistics or waits in a known format")
)

// choose returns the format of a file, or why it is not worth reading.
func (f *formats) choose(text format.Text) (format.Format, error) {
	if err := f.checkPreamble(text); err != nil {
		return format.Format{}, err
	}
	wrapped, found, err := envelope.Detect(text, f.chooseUnwrapped)
	if err != nil || found && wrapped.Holds.Has(text.Wants) {
		return wrapped, err
	}
	chosen, err := f.chooseUnwrapped(text)
	if err == nil && chosen.TakesStamps {
		if backward, found := envelope.Backward(text, f.chooseUnwrapped); found {
			return backward, nil
		}
	}
	return chosen, err
}

// chooseUnwrapped returns the format that bids highest for a text that is in no envelope.
func (f *formats) chooseUnwrapped(text format.Text) (format.Format, error) {
	best, top := highestOf(f.binary, text)
	switch {
	case len(text.Head) == 0:
		return best, errEmpty
	case top == format.No && source.IsBinary(text.Head):
		return best, errBinary
	case top == format.No:
		best, top = f.highestBidder(text)
	}
	switch {
	case best.Holds.Has(text.Wants) && top != format.No:
		return best, nil
	case top >= format.Likely && top != format.Told && best.About != "":
		return best, errors.New("it is " + best.About)
	case text.Wants.Has(format.Events):
		return best, f.explain(text, textlog.ErrUnknown)
	case text.Wants.Has(format.Workers):
		return statisticsFormat, nil // its blocks come at the end of any text
	default:
		return best, cmp.Or(sacct.Explain(text.Head), errNoReadings)
	}
}

func highestOf(candidates []format.Format, text format.Text) (best format.Format, top format.Bid) {
	for _, candidate := range candidates {
		if bid := candidate.Bid(text); bid > top {
			best = candidate
			top = bid
		}
		if top == format.Sure {
			break
		}
	}
	return best, top
}

func (f *formats) highestBidder(text format.Text) (format.Format, format.Bid) {
	best, top := highestOf(f.all, text)
	// A training log can print settings, tables and JSON of any kind.
	if top > format.Guess {
		if claim := f.text.Claim(text); claim > top {
			return f.text.Format(), claim
		}
	}
	return best, top
}

// explain replaces "no known format" with what sacct's output or a table lacks, if the text looks like one.
func (f *formats) explain(text format.Text, reason error) error {
	if !errors.Is(reason, textlog.ErrUnknown) {
		return reason
	}
	if lack := cmp.Or(sacct.Explain(text.Head), textio.CheckHeaderWidth(text.LongHead)); lack != nil {
		return lack
	}
	if layout := table.Detect(text.LongHead, f.table); layout != nil && !layout.Complete {
		return layout.Missing()
	}
	return reason
}
