package sacct

import (
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/fleet/placement"
	"chiphours/internal/textio"
)

// number is written bare by some releases of Slurm and as {"set", "number"} by others.
type number struct {
	Set    bool  `json:"set"`
	Number int64 `json:"number"`
}

func (n *number) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		type wrapped number
		return json.Unmarshal(data, (*wrapped)(n))
	}
	n.Set = data[0] != 'n'
	return json.Unmarshal(data, &n.Number)
}

// instant is zero for a time that is not set.
func (n number) instant() event.Time {
	at, _ := event.FromSeconds(float64(n.Number))
	return at
}

// state is a string in old releases and a list, base state first, in new ones.
type state []string

func (s *state) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*[]string)(s)) == nil {
		return nil
	}
	*s = state{""}
	return json.Unmarshal(data, &(*s)[0])
}

// word is the state as sacct's text has it. A record that a requeue or a resize
// ended has only that flag, and so the base state zero, PENDING.
func (s state) word(ended bool) string {
	if len(s) == 0 {
		return ""
	}
	for _, flag := range []string{"REQUEUED", "RESIZING", "REVOKED"} {
		if ended && s[0] == "PENDING" && slices.Contains(s, flag) {
			return flag
		}
	}
	return s[0]
}

type resources []struct {
	Type  string `json:"type"`
	Name  string `json:"name"`
	Count number `json:"count"`
}

func (list resources) accelerators() event.Cards {
	var count acceleratorCount
	for _, resource := range list {
		if resource.Type == "gres" {
			count.add(resource.Name, resource.Count.Number)
		}
	}
	return count.total()
}

type jsonJob struct {
	ID        number `json:"job_id"`
	Name      string `json:"name"`
	Partition string `json:"partition"`
	Cluster   string `json:"cluster"`
	Account   string `json:"account"`
	User      string `json:"user"`
	QOS       string `json:"qos"`
	Nodes     string `json:"nodes"`
	Failed    string `json:"failed_node"`
	Array     struct {
		ID   number `json:"job_id"`
		Task number `json:"task_id"`
		// Tasks lists those that have not started.
		Tasks string `json:"task"`
	} `json:"array"`
	Het struct {
		ID     number `json:"job_id"`
		Offset number `json:"job_offset"`
	} `json:"het"`
	State struct {
		Current state `json:"current"`
	} `json:"state"`
	Time struct {
		Submission number `json:"submission"`
		Eligible   number `json:"eligible"`
		Start      number `json:"start"`
		End        number `json:"end"`
		Suspended  number `json:"suspended"`
		Elapsed    number `json:"elapsed"`
		// Limit is in minutes, and zero if there is none.
		Limit number `json:"limit"`
	} `json:"time"`
	TRES struct {
		Allocated resources `json:"allocated"`
		Requested resources `json:"requested"`
	} `json:"tres"`
}

// readJSON decodes one job at a time. An allocation's Line is its place in the list.
func readJSON(r io.Reader, add func(*Allocation)) error {
	place := 0
	return textio.ReadDocuments(r, "jobs", func(item []byte) error {
		var job jsonJob
		place++
		if err := json.Unmarshal(item, &job); err != nil {
			return fmt.Errorf("job %d of sacct's list: %w", place, err)
		}
		add(new(job.allocation(place)))
		return nil
	}, func(string, []byte) error { return nil }, func() error { return nil })
}

func (j *jsonJob) allocation(place int) Allocation {
	id := strconv.FormatInt(j.ID.Number, 10)
	a := Allocation{
		ID: id, RawID: id, Name: j.Name, Line: place,
		Partition: j.Partition, Cluster: j.Cluster, Nodes: j.Nodes, FailedNode: j.Failed, ShowsEligible: true,
		Account: j.Account, User: j.User, QOS: j.QOS, Counted: true,
		Submit: j.Time.Submission.instant(), Eligible: j.Time.Eligible.instant(),
		Start: j.Time.Start.instant(), End: j.Time.End.instant(),
	}
	a.setState(j.State.Current.word(j.Time.End.instant() != 0))
	if j.Array.ID.Number != 0 && j.Array.Task.Set {
		a.ID = fmt.Sprintf("%d_%d", j.Array.ID.Number, j.Array.Task.Number)
	} else if j.Array.ID.Number != 0 && j.Array.Tasks != "" {
		a.ID = fmt.Sprintf("%d_[%s]", j.Array.ID.Number, taskList(j.Array.Tasks))
	}
	if j.Het.ID.Number != 0 && j.Het.Offset.Set {
		a.ID = fmt.Sprintf("%d+%d", j.Het.ID.Number, j.Het.Offset.Number)
	}
	a.Suspended, _ = event.Length(float64(j.Time.Suspended.Number))
	a.Cards = j.TRES.Allocated.accelerators()
	a.Allocated = len(j.TRES.Allocated) > 0
	a.Requested = placement.UnknownSize
	if len(j.TRES.Allocated)+len(j.TRES.Requested) > 0 {
		asked := j.TRES.Requested.accelerators()
		a.Requested = max(a.Cards.Whole(), asked.Whole())
		a.RequestedModel = asked.Model
	}
	a.limit, _ = event.Length(float64(j.Time.Limit.Number) * time.Minute.Seconds())
	elapsed := j.Time.Elapsed
	isTimed := elapsed.Set && elapsed.Number >= 0 && elapsed.Number <= maxElapsedSeconds
	if isTimed && a.Start != 0 && a.stage != pending {
		a.dateBy(time.Duration(elapsed.Number) * time.Second)
	}
	return a
}

// maxElapsedSeconds is over eight years, since a job whose end was lost is listed as running until someone mends it.
const maxElapsedSeconds = 1 << 28

// dateBy supplies an End that is missing, and corrects a Start that is only a copy of Eligible, as in the JSON of
// Slurm 21.08.
func (a *Allocation) dateBy(elapsed time.Duration) {
	if a.End == 0 {
		a.reckonEnd(elapsed)
		return
	}
	start := a.End.Add(-elapsed - a.Suspended)
	if a.Start != a.Eligible || a.isOpen() || start.Sub(a.Start) <= time.Second {
		return
	}
	a.Start = start
	a.startIsReckoned = true
	if elapsed == 0 && !a.Allocated { // it was cancelled in the queue
		a.Start = 0
	}
}

// taskList turns a hexadecimal mask, in which bit n is task n, into a list of ranges. Other text is such a list already.
func taskList(text string) string {
	mask, isMask := new(big.Int).SetString(strings.TrimPrefix(text, "0x"), 16)
	if !isMask || !strings.HasPrefix(text, "0x") {
		return text
	}
	var ranges []string
	for first := 0; first < mask.BitLen(); first++ {
		last := first
		for mask.Bit(last) == 1 {
			last++
		}
		if last > first {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, last-1))
			first = last
		}
	}
	return strings.Join(ranges, ",")
}
