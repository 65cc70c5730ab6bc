package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/query"
	"chiphours/internal/report"
	"chiphours/internal/server/live"
)

// JobQuery is what every route of one job takes.
type JobQuery struct {
	Job                 string   `path:"job" doc:"Its id, or its name."`
	At                  string   `query:"at" doc:"Answer as of this time: RFC 3339, a date or Unix seconds. The default is the job's last sign of life."`
	From                string   `query:"from" doc:"The start of the window."`
	To                  string   `query:"to" doc:"The end of the window."`
	Exclude             []string `query:"exclude,explode" maxItems:"1000" doc:"FROM/TO to cut out of every figure. Repeatable."`
	BlockingDataLoading string   `query:"blocking_data_loading" enum:"true,false" doc:"Whether every data load counts as lost time."`
	StallAfter          string   `query:"stall_after" doc:"The least delay that is a stall, such as 90s."`
	IdealStepTime       string   `query:"ideal_step_time" doc:"The step time to measure deviation from."`
	MTBF                string   `query:"mtbf" doc:"The mean time between failures, for advice."`
	Accelerators        int      `query:"accelerators" minimum:"0" maximum:"1073741824" doc:"Replaces the job's own count."`
	Price               float64  `query:"price" minimum:"0" maximum:"1000000000000" doc:"The price of an accelerator-hour."`
	PeakTFLOPS          float64  `query:"peak_tflops" minimum:"0" maximum:"1000000" doc:"The peak of one accelerator, for MFU."`
}

func (in JobQuery) parse(q live.Query) (_ live.Query, err error) {
	if q.At, q.Report.View, err = report.ParseView(in.At, in.From, in.To, in.Exclude, time.UTC); err != nil {
		return q, err
	}
	for _, field := range []struct {
		name, text string
		into       *time.Duration
	}{{"stall_after", in.StallAfter, &q.Ledger.StallAfter}, {"ideal_step_time", in.IdealStepTime, &q.Ledger.IdealStepTime}, {"mtbf", in.MTBF, &q.Report.MTBF}} {
		if field.text == "" {
			continue
		}
		if *field.into, err = query.Duration(field.text); err != nil {
			return q, fmt.Errorf("%s: %w", field.name, err)
		}
	}
	if math.IsNaN(in.Price) {
		return q, errors.New("price: not a number")
	}
	if math.IsNaN(in.PeakTFLOPS) {
		return q, errors.New("peak_tflops: not a number")
	}
	if in.PeakTFLOPS > 0 {
		q.Report.PeakTFLOPS = in.PeakTFLOPS
	}
	if in.BlockingDataLoading != "" {
		q.Ledger.BlockingDataLoading = in.BlockingDataLoading == "true"
	}
	q.Ledger.Accelerators = in.Accelerators
	if in.Price > 0 {
		q.Report.Price = in.Price
	}
	return q, nil
}

// withJob returns a *problem, or nil.
func (s *Server) withJob(ctx context.Context, in JobQuery, use func(*report.Job) error) error {
	q, err := in.parse(s.fleet.Plain())
	if err != nil {
		return newProblem(http.StatusBadRequest, err.Error())
	}
	job, err := s.fleet.Find(ctx, in.Job)
	if err == nil {
		err = s.fleet.Report(ctx, job, q, use)
	}
	if err != nil {
		return s.problemFor(err)
	}
	return nil
}

type answer[T any] struct{ Body T }

// pagedQuery is a JobQuery for a list in order of time.
type pagedQuery struct {
	JobQuery
	FromSeconds float64 `query:"from_seconds" minimum:"0" maximum:"3000000000" doc:"Begin this long after the start: the next_seconds of the page before."`
	Limit       int     `query:"limit" default:"10000" minimum:"1" maximum:"100000"`
}

// pageStart is the time in a job from which the page is to begin.
func (in *pagedQuery) pageStart(j *report.Job) event.Time {
	return j.Ledger.Start.Add(time.Duration(math.Round(in.FromSeconds*1e6)) * time.Microsecond)
}

// NextPage says where a list goes on.
type NextPage struct {
	Next        *time.Time `json:"next" doc:"The from of the next page; null on the last, and for a job with no date."`
	NextSeconds *float64   `json:"next_seconds,omitempty" doc:"For a job with no date, the from_seconds of the next page, if there is one."`
}

type jobsQuery struct {
	Label []string `query:"label,explode" doc:"KEY=VALUE that a job must have; an empty value matches jobs without the label. Repeatable."`
	State string   `query:"state" enum:"unfinished,completed,interrupted,silent"`
	Hung  bool     `query:"hung" doc:"Only the unfinished jobs that are still heard from, but have stopped stepping."`
	After string   `query:"after" doc:"The next of the page before."`
	Limit int      `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type jobList struct {
	Jobs    []*report.Job `json:"jobs"`
	Next    *string       `json:"next" doc:"The after of the next page; null on the last."`
	Damaged []damagedJob  `json:"damaged" doc:"Jobs that may belong on this page, but whose stored data cannot be read."`
}

type damagedJob struct {
	ID  string `json:"id"`
	Job string `json:"job"`
}

type span struct {
	Start        *time.Time `json:"start"`
	End          *time.Time `json:"end"`
	StartSeconds *float64   `json:"start_seconds,omitempty" doc:"From the start of a job that has no date."`
	EndSeconds   *float64   `json:"end_seconds,omitempty"`
	Category     string     `json:"category"`
	Name         string     `json:"name,omitempty" doc:"Of a custom span."`
}

type timeline struct {
	Spans []span `json:"spans"`
	NextPage
}

type stepList struct {
	IdealStepSeconds *float64            `json:"ideal_step_seconds"`
	Steps            []report.StepRecord `json:"steps"`
	NextPage
}

type disruptionList struct {
	Disruptions []report.Disruption `json:"disruptions"`
}

func (s *Server) registerAPI(routes *http.ServeMux) {
	api := newAPI(routes, s.Version)
	get := func(id, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodGet, Path: "/api/v1/jobs" + path, Summary: summary}
	}
	huma.Register(api, get("list-jobs", "", "List jobs in order of name"), s.listJobs)
	huma.Register(api, get("get-job", "/{job}", "One job's ledger"), s.getJob)
	huma.Register(api, get("get-timeline", "/{job}/timeline", "What each stretch of a job was spent on"), s.getTimeline)
	huma.Register(api, get("get-steps", "/{job}/steps", "Step times and their deviations"), s.getSteps)
	huma.Register(api, get("get-disruptions", "/{job}/disruptions", "A job's disruptions"), s.getDisruptions)
	huma.Register(api, huma.Operation{
		OperationID: "delete-job", Method: http.MethodDelete, Path: "/api/v1/jobs/{job}", Summary: "Delete a job and its events",
	}, s.deleteJob)
	s.registerReadings(routes, api)
	s.registerFleet(api)
}

func hasLabels(j *report.Job, wanted map[string]string) bool {
	for key, value := range wanted {
		if j.Labels[key] != value {
			return false
		}
	}
	return true
}

func (s *Server) listJobs(ctx context.Context, in *jobsQuery) (*answer[jobList], error) {
	labels, err := query.Labels(in.Label)
	if err != nil {
		return nil, newProblem(http.StatusBadRequest, "label: "+err.Error())
	}
	list := jobList{Jobs: []*report.Job{}, Damaged: []damagedJob{}}
	filter := live.Filter{After: in.After, State: in.State, Labels: labels, OnlyAwake: in.Hung || in.State == string(ledger.Unfinished)}
	damage, err := s.fleet.List(ctx, filter, func(j *report.Job) bool {
		switch {
		case !hasLabels(j, labels) || in.State != "" && j.State != ledger.State(in.State), in.Hung && !j.Hung:
		case len(list.Jobs) == in.Limit:
			list.Next = &list.Jobs[in.Limit-1].Job
		default:
			list.Jobs = append(list.Jobs, j)
		}
		return list.Next == nil
	})
	if err != nil {
		return nil, s.problemFor(err)
	}
	for _, damaged := range damage {
		if list.Next == nil || damaged.Job.Name < *list.Next {
			list.Damaged = append(list.Damaged, damagedJob{damaged.Job.ID, damaged.Job.Name})
		}
	}
	return &answer[jobList]{list}, nil
}

func (s *Server) getJob(ctx context.Context, in *JobQuery) (*answer[*report.Job], error) {
	out := &answer[*report.Job]{}
	return out, s.withJob(ctx, *in, func(j *report.Job) error {
		out.Body = j
		j.Ledger = nil
		return nil
	})
}

func (s *Server) getDisruptions(ctx context.Context, in *JobQuery) (*answer[disruptionList], error) {
	out := &answer[disruptionList]{}
	return out, s.withJob(ctx, *in, func(j *report.Job) error {
		out.Body.Disruptions = j.DisruptionDetails
		return nil
	})
}

func (s *Server) getTimeline(ctx context.Context, in *pagedQuery) (*answer[timeline], error) {
	out := &answer[timeline]{timeline{Spans: []span{}}}
	return out, s.withJob(ctx, in.JobQuery, func(j *report.Job) error {
		for _, bounds := range j.Totals.Counted {
			bounds.Start = max(bounds.Start, in.pageStart(j))
			if bounds.Length() == 0 {
				continue
			}
			for part := range j.Ledger.Timeline.Within(bounds) {
				if len(out.Body.Spans) == in.Limit {
					out.Body.NextPage = NextPage{j.Instant(part.Start), j.Elapsed(part.Start)}
					return nil
				}
				out.Body.Spans = append(out.Body.Spans, span{
					j.Instant(part.Start), j.Instant(part.End), j.Elapsed(part.Start), j.Elapsed(part.End),
					part.Category.String(), part.Name,
				})
			}
		}
		return nil
	})
}

func (s *Server) getSteps(ctx context.Context, in *pagedQuery) (*answer[stepList], error) {
	out := &answer[stepList]{stepList{Steps: []report.StepRecord{}}}
	return out, s.withJob(ctx, in.JobQuery, func(j *report.Job) error {
		list := &out.Body
		list.IdealStepSeconds = j.IdealStepSeconds
		for r := range j.StepRecords() {
			if r.Time < in.pageStart(j) {
				continue
			}
			// A page ends between instants, since the next one is asked for by time.
			if len(list.Steps) >= in.Limit && r.Time > list.Steps[len(list.Steps)-1].Time {
				list.NextPage = NextPage{r.Start, r.StartSeconds}
				break
			}
			list.Steps = append(list.Steps, r)
		}
		return nil
	})
}

type deletion struct {
	Job  string `path:"job"`
	from string
}

// Resolve makes it a huma.Resolver.
func (d *deletion) Resolve(request huma.Context) []error {
	d.from = request.RemoteAddr()
	return nil
}

func (s *Server) deleteJob(ctx context.Context, in *deletion) (*struct{}, error) {
	job, err := s.fleet.Find(ctx, in.Job)
	if err == nil {
		err = s.store.Delete(ctx, job.Segments())
	}
	if err != nil {
		return nil, s.problemFor(err)
	}
	s.Log.Info("deleted a job", "job", job.Name, "id", job.ID, "from", in.from)
	return &struct{}{}, nil
}
