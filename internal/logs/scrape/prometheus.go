package scrape

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/prom"
	"chiphours/internal/promtext"
	"chiphours/internal/textio"
)

// chunk keeps each query within what a Prometheus server allows of one.
const chunk = time.Hour

// Prometheus reads the stored samples of some series, from a time ago until now.
// It asks for ranges of raw samples: a query with a step would skip some, and repeat others.
func Prometheus(ctx context.Context, server string, names []string, since time.Duration) (a Answer) {
	base, err := url.Parse(server)
	if err != nil || !IsURL(server) {
		return Answer{Name: "--prometheus", Err: errors.New("want a URL such as http://127.0.0.1:9090")}
	}
	a.Name = nameOf(server)
	folder := prom.NewFolder(a.Name, a.Name)
	now := time.Now()
	var warnings []string
	for from := now.Add(-since); from.Before(now); from = from.Add(chunk) {
		length := min(chunk, now.Sub(from))
		target := base.JoinPath("api/v1/query")
		parameters := base.Query()
		parameters.Set("query", fmt.Sprintf(`{__name__=~"%s"}[%dms]`, strings.Join(names, "|"), length.Milliseconds()+1))
		parameters.Set("time", from.Add(length).Format(time.RFC3339Nano))
		target.RawQuery = parameters.Encode()
		answer, err := query(ctx, target)
		if err != nil {
			return Answer{Name: a.Name, Err: err}
		}
		folder.Add(answer.samples(), 0)
		for _, warning := range answer.Warnings {
			if warning = quoted(warning); len(warnings) < maxWarnings && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	if a.Result, a.Err = folder.Result(); errors.Is(a.Err, prom.ErrNoFigures) {
		a.Result, a.Err = format.Result{}, fmt.Errorf("it has no samples of %s from the last %s", strings.Join(names, ", "), since)
		if len(warnings) > 0 {
			a.Err = fmt.Errorf("%w, and warned: %s", a.Err, strings.Join(warnings, "; "))
		}
		return a
	}
	for _, warning := range warnings {
		a.Result.Warn("%s may have left samples out; it warned: %s", a.Name, warning)
	}
	return a
}

// These bound what is passed on of a server's own words.
const (
	maxWarnings   = 10
	maxQuoteBytes = 500
)

func quoted(words string) string { return textio.Clip(textio.WithoutURLSecrets(words), maxQuoteBytes) }

// apiAnswer is the envelope of Prometheus's API. With Warnings, Data is only what could be collected.
type apiAnswer struct {
	Status           string
	ErrorType, Error string
	Warnings         []string
	Data             struct{ Result model.Matrix }
}

func query(ctx context.Context, target *url.URL) (*apiAnswer, error) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	response, refusal := get(ctx, target, "")
	if response == nil {
		return nil, refusal
	}
	defer response.Body.Close()
	answer := &apiAnswer{}
	err := json.NewDecoder(response.Body).Decode(answer)
	switch {
	case answer.Error != "":
		reason := strings.TrimPrefix(answer.ErrorType+": "+answer.Error, ": ")
		return nil, fmt.Errorf("it answered %s: %s", response.Status, quoted(reason))
	case refusal != nil:
		return nil, refusal
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer within %s", serverTimeout)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("its answer is cut short")
	case err != nil || answer.Status != "success":
		return nil, errors.New("its answer is not that of Prometheus's API")
	}
	return answer, nil
}

func (answer *apiAnswer) samples() (samples []prom.Sample) {
	hasClassic := map[string]bool{}
	for _, series := range answer.Data.Result {
		if family, isBucket := strings.CutSuffix(string(series.Metric[model.MetricNameLabel]), "_bucket"); isBucket {
			hasClassic[family] = true
		}
	}
	for _, series := range answer.Data.Result {
		labels := map[string]string{}
		for name, value := range series.Metric {
			labels[string(name)] = string(value)
		}
		name := labels[model.MetricNameLabel]
		delete(labels, model.MetricNameLabel)
		if len(series.Histograms) > 0 && !hasClassic[name] {
			samples = append(samples, classic(name, labels, series.Histograms)...)
		}
		for _, point := range series.Values {
			at, _ := event.FromTime(point.Timestamp.Time()) // it is within the range asked for
			sample := promtext.Sample{Name: name, Labels: labels, Value: float64(point.Value)}
			samples = append(samples, prom.Sample{Sample: sample, Time: at})
		}
	}
	return samples
}
