package diagnose

import (
	"fmt"
	"strconv"
	"strings"

	"chiphours/internal/event"
	"chiphours/internal/human"
)

// Retry says whether starting the job again can help.
type Retry string

// The answers.
const (
	RetryYes Retry = "yes"
	RetryNo  Retry = "no"
	// RetryOnce is for what may be chance, and is a bug if it comes back.
	RetryOnce Retry = "once"
	// RetryAfterProgress is for what comes back at once unless it built up slowly.
	RetryAfterProgress Retry = "after_progress"
	RetryElsewhere     Retry = "on_another_node"
)

// meaning is what a kind of failure is called after its subject, and what to do about it.
type meaning struct {
	happened string
	retry    Retry
	next     string
}

var meanings = map[string]meaning{
	"hardware": {"had a hardware fault", RetryElsewhere,
		"Drain the node and have it checked. Retry without it."},
	"gpu_out_of_memory": {"ran out of accelerator memory", RetryAfterProgress,
		"Lower the micro-batch size or the sequence length, or recompute activations. A retry helps only if memory crept up over many steps."},
	"host_out_of_memory": {"ran out of host memory", RetryAfterProgress,
		"Ask for more memory, or use fewer loader workers. A retry helps only if memory crept up over many steps."},
	"numerical": {"had a loss or gradient that was not finite", RetryOnce,
		"Resume from a checkpoint before it. If it comes back at the same step, skip that data or lower the learning rate."},
	"storage": {"could not read or write its files", RetryYes,
		"Check the file system, then retry."},
	"cuda_error": {"had a CUDA error", RetryOnce,
		"Retry once. If it comes back on the same node, check that node's kernel log for Xids; otherwise run with CUDA_LAUNCH_BLOCKING=1."},
	"segfault": {"crashed in native code", RetryOnce,
		"Retry once, with PYTHONFAULTHANDLER=1 to get a stack."},
	"exception": {"raised an exception", RetryNo,
		"Fix the error. A retry would meet it again."},
	"network": {"had a network error", RetryYes,
		"Retry. If it comes back, check the links of the nodes in the line."},
	"hang": {"hung", RetryYes,
		"Retry. To learn where it stopped, start it with chiphours run --hang-after auto, " +
			"or set TORCH_NCCL_DUMP_ON_TIMEOUT=1 and give the dumps to chiphours diagnose."},
	"time_limit": {"reached its time limit", RetryYes,
		"Resubmit it. Save shortly before the limit, so that no steps are lost."},
	"preemption": {"was preempted", RetryYes, "Resubmit it, unless the scheduler does. Save when the notice comes."},
	"requeued":   {"was requeued", RetryYes, "The scheduler starts it again."},
	"cancelled":  {"was cancelled", RetryNo, "Someone stopped it, so nothing needs to be fixed."},
	"slice_down": {"lost a slice", RetryYes, "It goes on when the slices are back."},
	"scale_up":   {"was restarted to take more slices", RetryYes, "Nothing needs to be fixed."},
	Unknown: {"stopped, and the logs do not say why", RetryOnce,
		"Add its standard error, sacct's record and the nodes' kernel logs, and diagnose it again."},
}

func (f *Failure) meaning() meaning {
	m := meanings[f.Kind]
	switch {
	case f.Sign == event.Exception && f.Cause.Value != "":
		m.happened = "raised " + f.Cause.Value
	case f.Sign == event.Stuck && f.account == "":
		m.happened = strings.TrimSuffix("hung in "+f.Cause.Value, " in ")
		m.next = "Retry. The stacks of its Python processes, if it had any, are in the folder that the line names."
	case f.Sign == event.DiskIsFull:
		return meaning{"ran out of disk space", RetryNo, "Free some space, or keep fewer checkpoints. Until then a retry would fail too."}
	case f.mismatched:
		m.retry = RetryNo
		m.next = "Make every rank call the same collectives in the same order."
	case f.Basis == Dumped && len(f.Ranks) > 0:
		m.next = "Retry. If the same node holds a culprit again, check its kernel log and leave it out."
	case f.account != "":
		m.next = "Retry. If it comes back, check the links between the nodes."
	case f.Sign == event.Killed:
		m.happened = "was killed by SIGKILL"
		m.next = "That is often the kernel, out of memory: check the node's kernel log and sacct's record. Retry once."
	case f.Kind == Unknown && f.Basis == Reported:
		m.happened = "failed with an error that the logs do not show"
	case f.Kind == Unknown && f.Basis != Nobody:
		m.happened = "stopped without a word"
	case f.Kind == Unknown && f.Sign == event.PeerLost:
		m.happened = "lost a rank, and the logs do not say which or why"
	case f.Kind == Unknown && (f.Sign == event.Stopped || f.Sign == event.Signalled):
		m.happened = "was stopped by a signal, and the logs do not say who sent it"
	}
	return m
}

// Retry says whether one can help.
func (f *Failure) Retry() Retry { return f.meaning().retry }

// Next says what to do.
func (f *Failure) Next() string { return f.meaning().next }

// Summary says in a sentence or two what happened, and how that is known.
func (f *Failure) Summary() string {
	subject := Subject(f.Ranks, f.Nodes)
	if f.Basis == Everyone {
		subject = "Most ranks"
	}
	text := subject + " " + f.meaning().happened + "."
	victims := human.Plural(f.Victims, "other rank")
	switch {
	case f.Diverged:
		text = fmt.Sprintf("The loss or the gradient was not finite from step %s on, and the job went on.", human.Count(f.Cause.Step))
	case f.account != "":
		text += " " + f.account
	case f.Basis == Silent && f.Sign == event.Hang:
		text += fmt.Sprintf(" It said nothing, while %s timed out waiting.", victims)
	case f.Basis == Silent:
		text += " Every other rank reported its end."
	case f.Basis == Behind:
		text += " Its last step is before that of all the others."
	case f.Basis == Reported && f.Victims > 0:
		text += fmt.Sprintf(" The errors of %s follow from that.", victims)
	case f.Sign == event.Hang && f.Victims > 0:
		text += fmt.Sprintf(" %s timed out waiting, and nothing shows for whom.", human.Plural(f.Victims, "rank"))
	}
	if f.Caught > 0 {
		text += fmt.Sprintf(" chiphours run stopped it after %s with no step.", human.Duration(f.Caught))
	}
	if f.HeldUntil != event.NoCause && f.Idle > 0 {
		text += fmt.Sprintf(" The job then stood still for %s, until it %s.", human.Duration(f.Idle), meanings[f.HeldUntil.String()].happened)
	}
	return text
}

// Subject names some culprits at the start of a sentence.
func Subject(ranks []int32, nodes []string) string {
	numbers := rankNames(ranks)
	switch {
	case len(ranks) > 0 && len(nodes) > 0:
		return list("Rank", numbers) + " on " + strings.TrimSpace(list("", nodes))
	case len(ranks) > 0:
		return list("Rank", numbers)
	case len(nodes) > 0:
		return list("Node", nodes)
	default:
		return "The job"
	}
}

func rankNames[T int | int32](ranks []T) (names []string) {
	for _, rank := range ranks {
		names = append(names, strconv.Itoa(int(rank)))
	}
	return names
}

func list(noun string, items []string) string {
	const most = 8
	last := len(items) - 1
	if noun != "" && last > 0 {
		noun += "s"
	}
	switch {
	case last == 0:
		return noun + " " + items[0]
	case last >= most:
		return fmt.Sprintf("%s %s and %d more", noun, strings.Join(items[:most], ", "), len(items)-most)
	default:
		return noun + " " + strings.Join(items[:last], ", ") + " and " + items[last]
	}
}
