package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/human"
	"chiphours/internal/ledger"
)

// The charts share an x axis, and are drawn in a box that the page stretches.
// Zooming only changes which part of the box is in view.
const (
	chartWidth  = 10_000
	chartHeight = 1000
)

// charts holds one job's pictures.
type charts struct {
	Bands  []band
	Legend []*family
	// Thinned says that short spans were added up to keep the page small.
	Thinned bool
	// Marks is a line at each disruption.
	Marks  string
	Places []place
	// Parameter is the name under which the page's URL has their zoom.
	Parameter string
	Over      marks
	Curves    []curve

	Kept, Lost, Restarts string
	StepTicks            []tick

	Typical, Slowest, Ideal string
	// Beyond marks the step times that are above the axis.
	Beyond    string
	TimeTicks []tick
	IdealText string

	Heat *heatMap

	Data chartData
}

type band struct {
	Class string
	Path  string
}

// tick is a label on a y axis, at a percentage of the height from the top.
type tick struct {
	Top   float64
	Label string
}

// chartData is what the script needs for its axis and its hover. Times are in seconds from Start.
type chartData struct {
	// Start is in Unix milliseconds, and Offset is the shown zone's, in seconds. Start is null for a job with no date.
	Start  *int64  `json:"start"`
	Offset int     `json:"offset"`
	Zone   string  `json:"zone"`
	Length float64 `json:"length"`
	// Spans are [start, end, index into Labels]; Labels are [class, label, meaning].
	Spans  [][3]float64 `json:"spans"`
	Labels [][3]string  `json:"labels"`
	// Steps are [start, end, first step, steps, seconds per step, attempt].
	Steps  [][6]float64 `json:"steps"`
	Notes  []note       `json:"notes"`
	Curves []curveData  `json:"curves"`
}

type painter struct {
	*charts
	summary
}

func drawCharts(s summary, section, maxSpans, maxRecords int) *charts {
	p := painter{&charts{Parameter: "zoom"}, s}
	if section > 0 {
		p.Parameter += "-" + strconv.Itoa(section+1)
	}
	p.Data = chartData{Length: s.Totals.Length().Seconds(), Steps: [][6]float64{}, Notes: []note{}, Curves: []curveData{}}
	if s.Start != nil {
		p.Data.Start = new(s.Start.UnixMilli())
		p.Data.Zone, p.Data.Offset = s.Start.In(s.zone).Zone()
	}
	p.drawBands(maxSpans)
	p.drawMarks(maxRecords / 10)
	p.drawPlaces(section)
	var marks strings.Builder
	for _, d := range s.Totals.Disruptions[:min(len(s.Totals.Disruptions), maxRecords)] {
		fmt.Fprintf(&marks, "M%s 0V%d", p.x(d.At), chartHeight)
	}
	p.Marks = marks.String()

	runs := slices.Collect(thinRecords(s.Job, maxRecords))
	for _, r := range runs {
		p.Data.Steps = append(p.Data.Steps, [6]float64{
			p.seconds(r.Start), p.seconds(r.End), float64(r.Step), float64(r.Steps), r.PerStep.Round(time.Microsecond).Seconds(), float64(r.Attempt + 1),
		})
	}
	if len(runs) > 0 {
		p.drawProgress(runs)
		p.drawStepTimes(runs)
		p.drawCurves(runs)
	}
	p.Heat = p.drawHeat()
	return p.charts
}

func (p painter) seconds(t event.Time) float64 {
	return float64(t.Sub(p.Totals.Start).Round(time.Millisecond).Milliseconds()) / 1000
}

func coordinate(n float64) string { return strconv.FormatFloat(math.Round(n*100)/100, 'f', -1, 64) }

func (p painter) x(t event.Time) string {
	return coordinate(chartWidth * float64(t.Sub(p.Totals.Start)) / float64(p.Totals.Length()))
}

func (p painter) drawBands(maxSpans int) {
	var spans []ledger.Span
	spans, p.Thinned = thinSpans(p.Job, maxSpans)
	paths := map[*family]*strings.Builder{}
	labels := map[string]int{}
	for _, s := range spans {
		info := categories[s.Category]
		if s.Category == ledger.Custom {
			info.label += ": " + s.Name
		}
		if _, known := labels[info.label]; !known {
			labels[info.label] = len(p.Data.Labels)
			p.Data.Labels = append(p.Data.Labels, [3]string{info.family.Class, info.label, info.meaning})
		}
		p.Data.Spans = append(p.Data.Spans, [3]float64{p.seconds(s.Start), p.seconds(s.End), float64(labels[info.label])})
		paths[info.family] = cmp.Or(paths[info.family], &strings.Builder{})
		fmt.Fprintf(paths[info.family], "M%s 0V%dH%sV0z", p.x(s.Start), chartHeight, p.x(s.End))
	}
	for _, f := range families {
		if path := paths[f]; path != nil {
			p.Bands = append(p.Bands, band{f.Class, path.String()})
			p.Legend = append(p.Legend, f)
		}
	}
}

// axis maps values to heights, between two round numbers.
type axis struct{ low, high, step float64 }

func newAxis(low, high, finest float64) axis {
	step := math.Pow(10, math.Floor(math.Log10(max((high-low)/4, finest))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (high-low)/(step*factor) <= 4.5 {
			step *= factor
			break
		}
	}
	low = math.Floor(low/step) * step
	return axis{low, max(math.Ceil(high/step)*step, low+step), step}
}

func (a axis) y(value float64) string {
	return coordinate(chartHeight * (a.high - min(value, a.high)) / (a.high - a.low))
}

func (a axis) ticks(word func(float64) string) (ticks []tick) {
	n := int(math.Round((a.high - a.low) / a.step))
	for i := 0; i <= n; i++ {
		ticks = append(ticks, tick{100 * float64(n-i) / float64(n), word(a.low + float64(i)*a.step)})
	}
	return ticks
}

// line builds a path, lifting the pen only where a segment does not go on from the last.
type line struct {
	strings.Builder
	end string
}

func (l *line) segment(x1, y1, x2, y2 string) {
	if from := x1 + " " + y1; from != l.end {
		l.WriteString("M" + from)
	}
	l.end = x2 + " " + y2
	l.WriteString("L" + l.end)
}

func (p painter) drawProgress(runs []stepRun) {
	low := runs[0].Step
	high := runs[0].Step
	for _, r := range runs {
		low = min(low, r.Step)
		high = max(high, r.Step+r.Steps)
	}
	a := newAxis(float64(low), float64(high), 1)
	p.StepTicks = a.ticks(func(step float64) string { return human.Count(int64(step)) })
	var kept, lost, restarts line
	for i, r := range runs {
		from := a.y(float64(r.Step))
		to := a.y(float64(r.Step + r.Steps))
		if i > 0 && runs[i-1].Attempt != r.Attempt {
			before := runs[i-1]
			restarts.segment(p.x(before.End), a.y(float64(before.Step+before.Steps)), p.x(before.End), from)
			restarts.segment(p.x(before.End), from, p.x(r.Start), from)
		}
		if r.Lost {
			lost.segment(p.x(r.Start), from, p.x(r.End), to)
		} else {
			kept.segment(p.x(r.Start), from, p.x(r.End), to)
		}
	}
	p.Kept, p.Lost, p.Restarts = kept.String(), lost.String(), restarts.String()
}

// drawStepTimes scales the axis to the usual steps, since one hang would flatten them all.
func (p painter) drawStepTimes(runs []stepRun) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r stepRun) bool { return !r.Steady })
	if len(runs) == 0 {
		return
	}
	slowest := make([]time.Duration, len(runs))
	for i, r := range runs {
		slowest[i] = r.slowest
	}
	slices.Sort(slowest)
	ideal := p.Ledger.IdealStepTime()
	top := max(min(slowest[len(slowest)-1], 2*slowest[len(slowest)*9/10]), ideal)
	a := newAxis(0, 1.1*top.Seconds(), 1e-6)
	p.TimeTicks = a.ticks(human.Seconds)
	var typical, worst, beyond line
	for i, r := range runs {
		start := p.x(r.Start)
		end := p.x(r.End)
		y := a.y(r.PerStep.Seconds())
		if i > 0 && runs[i-1].End == r.Start {
			typical.segment(start, a.y(runs[i-1].PerStep.Seconds()), start, y)
		}
		typical.segment(start, y, end, y)
		if r.slowest > r.PerStep+r.PerStep/100 {
			worst.segment(start, y, start, a.y(r.slowest.Seconds()))
		}
		if r.slowest.Seconds() > a.high {
			beyond.segment(start, "0", end, "0")
		}
	}
	p.Typical, p.Slowest, p.Beyond = typical.String(), worst.String(), beyond.String()
	p.Ideal, p.IdealText = fmt.Sprintf("M0 %sH%d", a.y(ideal.Seconds()), chartWidth), human.Duration(ideal)
}
