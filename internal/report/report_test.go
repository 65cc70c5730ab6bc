package report_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/report"
)

var epoch = event.FromClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// steady is a job whose steps take 10 s, after so many seconds of set-up.
func steady(name string, accelerators int32, setUp, steps int, options report.Options) *report.Job {
	detail := &event.Detail{Accelerators: accelerators}
	at := func(seconds int) event.Time { return epoch.Add(time.Duration(seconds) * time.Second) }
	events := []event.Event{{Kind: event.JobStart, Time: epoch, Step: event.NoStep, Detail: detail}}
	for step := range steps {
		events = append(events, event.Event{Kind: event.StepStart, Time: at(setUp + 10*step), Step: int64(step), Detail: detail})
	}
	events = append(events, event.Event{Kind: event.JobEnd, Time: at(setUp + 10*steps), Step: event.NoStep, Detail: detail})
	return report.NewJob(report.Subject{Name: name, Ledger: ledger.Compute(events, nil, ledger.Options{}, 0)}, options)
}

func TestAJobsFiguresAreThoseOfItsWindow(t *testing.T) {
	for _, c := range []struct {
		view ledger.View
		// want is seconds, goodput, accelerator-hours, those lost, and cost.
		want []float64
	}{
		{ledger.View{}, []float64{3600, 75, 8, 2, 16}},
		{ledger.View{To: epoch.Add(30 * time.Minute)}, []float64{1800, 50, 4, 2, 8}},
		{ledger.View{From: epoch.Add(30 * time.Minute)}, []float64{1800, 100, 4, 0, 8}},
	} {
		j := steady("job", 8, 900, 270, report.Options{View: c.view, Price: 2})
		got := []float64{j.TotalSeconds, *j.GoodputPercent, *j.TotalAcceleratorHours, *j.LostAcceleratorHours(), *j.TotalCost}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v gives %v, want %v", c.view, got, c.want)
		}
	}
}

func TestJobsAreRankedAndWeightedByAcceleratorHours(t *testing.T) {
	uncounted := steady("uncounted", 0, 3000, 100, report.Options{Price: 2})
	if uncounted.AcceleratorHours != nil || uncounted.TotalCost != nil {
		t.Error("a job with no count has accelerator-hours or a cost")
	}
	small := steady("small", 10, 1800, 180, report.Options{Price: 2})
	large := steady("large", 90, 360, 324, report.Options{Price: 2})
	r := report.New([]*report.Job{uncounted, small, large}, nil)
	if !slices.Equal(r.Jobs, []*report.Job{large, small, uncounted}) {
		t.Errorf("the order begins %s, %s", r.Jobs[0].Job, r.Jobs[1].Job)
	}
	f := r.Fleet
	got := []float64{f.AcceleratorHours, f.LostAcceleratorHours, *f.GoodputPercent, *f.LostCost, *f.UncountedGoodputPercent}
	if want := []float64{100, 14, 86, 28, 25}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAViewIsReadInItsZone(t *testing.T) {
	zone := time.FixedZone("", 3600)
	at, view, err := report.ParseView("1767225600", "2026-01-01T01:00", "", []string{"2026-01-01T02:00/2026-01-01T03:00"}, zone)
	want := ledger.View{From: epoch, Exclude: []event.Interval{{Start: epoch.Add(time.Hour), End: epoch.Add(2 * time.Hour)}}}
	if err != nil || at != epoch || !reflect.DeepEqual(view, want) {
		t.Errorf("got %v, %+v, %v", at, view, err)
	}
}

func TestAViewsErrorNamesTheFieldAtFault(t *testing.T) {
	for _, c := range []struct {
		field, at, from, to string
		exclude             []string
	}{
		{field: "at", at: "soon"},
		{field: "from", at: "now", from: "soon"},
		{field: "to", to: "soon"},
		{field: "to", from: "2026-01-02", to: "2026-01-02"},
		{field: "exclude", exclude: []string{"2026-01-02"}},
	} {
		_, _, err := report.ParseView(c.at, c.from, c.to, c.exclude, time.UTC)
		if err == nil || !strings.HasPrefix(err.Error(), c.field+": ") {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
