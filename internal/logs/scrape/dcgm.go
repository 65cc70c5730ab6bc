package scrape

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"chiphours/internal/event"
	"chiphours/internal/fleet"
	"chiphours/internal/textio"
)

// DCGM asks a Prometheus server about the series of NVIDIA's dcgm-exporter.
type DCGM struct {
	base *url.URL
	name string
	// Warnings are the server's own, from all that has been asked.
	Warnings []string
}

// NewDCGM asks nothing yet.
func NewDCGM(server string) (*DCGM, error) {
	base, err := url.Parse(server)
	if err != nil || !IsURL(server) {
		return nil, errors.New("want a URL such as http://127.0.0.1:9090")
	}
	return &DCGM{base: base, name: nameOf(server)}, nil
}

const (
	// An accelerator is idle for a sampleStep in which no sample is over idleBelow.
	sampleStep = 5 * time.Minute
	idleBelow  = 0.01
	// xidStep is how closely an Xid is dated.
	xidStep = 30 * time.Second
	// queryLength keeps each query within what a server allows of one.
	queryLength = 24 * time.Hour
	maxAsked    = 400 * queryLength

	// The exporter has spelled its node's label in both ways. Prometheus renames a pod's, unless it is told to honour them.
	nodeLabels   = "Hostname, hostname"
	holderLabels = nodeLabels + ", hpc_job, namespace, pod, exported_namespace, exported_pod"
	deviceLabels = "gpu, GPU_I_ID"
)

// busiest is each device's highest use in a step, from 0 to 1. A MIG slice has only the last of these series.
var busiest = fmt.Sprintf("max_over_time(DCGM_FI_DEV_GPU_UTIL[%[1]s]) / 100 or max_over_time(DCGM_FI_DEV_GPU_UTIL_RATIO[%[1]s]) "+
	"or max_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE[%[1]s])", model.Duration(sampleStep))

// Activity fails if the server has no samples in the time.
func (d *DCGM) Activity(ctx context.Context, during event.Interval) (*fleet.Activity, error) {
	type trackKey struct {
		fleet.Holder
		isIdle bool
	}
	tracks := map[trackKey]*fleet.Track{}
	idle := fmt.Sprintf(`count_values by (%[1]s) ("idle", max by (%[1]s, %[2]s) (%[3]s) <= bool %[4]g)`, holderLabels, deviceLabels, busiest, idleBelow)
	err := d.each(ctx, idle, during, sampleStep, func(labels model.Metric, at event.Time, count float64) {
		key := trackKey{holderOf(labels), labels["idle"] == "1"}
		if tracks[key] == nil {
			tracks[key] = &fleet.Track{Holder: key.Holder, IsIdle: key.isIdle}
		}
		tracks[key].Add(fleet.Sampled{Interval: event.Interval{Start: at.Add(-sampleStep), End: at}, Count: int(count)})
	})
	if err != nil {
		return nil, err
	} else if len(tracks) == 0 {
		return nil, fmt.Errorf("%s has no samples of DCGM_FI_DEV_GPU_UTIL or DCGM_FI_PROF_GR_ENGINE_ACTIVE from %s to %s", d.name, during.Start, during.End)
	}
	accelerators := map[string]int{}
	devices := fmt.Sprintf("count by (%[1]s) (max by (%[1]s, %[2]s) (%[3]s))", nodeLabels, deviceLabels, busiest)
	err = d.each(ctx, devices, during, sampleStep, func(labels model.Metric, _ event.Time, count float64) {
		node := holderOf(labels).Node
		accelerators[node] = max(accelerators[node], int(count))
	})
	return fleet.NewActivity(slices.Collect(maps.Values(tracks)), accelerators), err
}

func holderOf(labels model.Metric) fleet.Holder {
	h := fleet.Holder{Node: string(cmp.Or(labels["hostname"], labels["Hostname"])), Job: string(labels["hpc_job"])}
	h.Namespace = string(cmp.Or(labels["exported_namespace"], labels["namespace"]))
	h.Pod = string(cmp.Or(labels["exported_pod"], labels["pod"]))
	return h
}

// xidSigns has the Xids that stop a job, as NVIDIA's catalogue sorts them.
var xidSigns = map[event.Sign][]int{
	event.Hardware:  {48, 62, 64, 74, 79, 95, 109, 119, 120, 140, 145, 149},
	event.CUDAError: {13, 31, 94},
}

// Xids returns a clue for each that came in some time. The series holds the last one's number for as long as the
// exporter runs, so only a change is news. It may be absent until the first.
func (d *DCGM) Xids(ctx context.Context, during event.Interval) (clues []event.Event, err error) {
	last := func(offset string) string {
		return fmt.Sprintf("max by (%[1]s, gpu) (DCGM_FI_DEV_XID_ERRORS%[2]s or DCGM_FI_DEV_XID_ERROR%[2]s or 0 * DCGM_FI_DEV_GPU_UTIL%[2]s)", nodeLabels, offset)
	}
	changed := fmt.Sprintf("(%s != %s) > 0", last(""), last(" offset "+model.Duration(xidStep).String()))
	err = d.each(ctx, changed, during, xidStep, func(labels model.Metric, at event.Time, xid float64) {
		for sign, xids := range xidSigns {
			if !slices.Contains(xids, int(xid)) {
				continue
			}
			detail := &event.Detail{File: d.name, Name: sign.String(), Node: textio.Clip(holderOf(labels).Node, textio.MaxNameBytes)}
			detail.Quote = fmt.Sprintf("DCGM reported Xid %.0f on GPU %.8s of %s", xid, labels["gpu"], detail.Node)
			clues = append(clues, event.Event{Time: at.Add(-xidStep), Step: event.NoStep, Detail: detail, Kind: event.Clue})
		}
	})
	return clues, err
}

// each visits an expression's values at the end of each step that touches some time. Each series' come in order.
func (d *DCGM) each(ctx context.Context, expression string, during event.Interval, step time.Duration, visit func(model.Metric, event.Time, float64)) error {
	if during.Length() > maxAsked {
		return fmt.Errorf("%s is asked about at most 400 days at once; give a shorter period", d.name)
	}
	first := during.Start.UTC().Truncate(step).Add(step)
	last := during.End.UTC().Add(step - 1).Truncate(step)
	for from := first; !from.After(last); from = from.Add(queryLength) {
		target := d.base.JoinPath("api/v1/query_range")
		parameters := d.base.Query()
		parameters.Set("query", expression)
		parameters.Set("start", strconv.FormatInt(from.Unix(), 10))
		parameters.Set("end", strconv.FormatInt(min(from.Add(queryLength-step).Unix(), last.Unix()), 10))
		parameters.Set("step", strconv.Itoa(int(step.Seconds())))
		target.RawQuery = parameters.Encode()
		answer, err := query(ctx, target)
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		for _, warning := range answer.Warnings {
			warning = fmt.Sprintf("%s may have left samples out; it warned: %s", d.name, quoted(warning))
			if len(d.Warnings) < maxWarnings && !slices.Contains(d.Warnings, warning) {
				d.Warnings = append(d.Warnings, warning)
			}
		}
		for _, series := range answer.Data.Result {
			for _, point := range series.Values {
				visit(series.Metric, event.FromClock(point.Timestamp.Time()), float64(point.Value))
			}
		}
	}
	return nil
}
