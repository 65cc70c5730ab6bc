package format

import (
	"regexp"
	"slices"
	"strings"

	"chiphours/internal/event"
)

// trainingLoss lists the names under which frameworks log their training loss
// against the step, once for each step that they log.
var trainingLoss = []string{
	"lm loss", "loss_metrics/global_avg_loss", "learning/loss", "train/loss", "reduced_train_loss",
}

// notBySteps matches metrics that are not logged by the training loop against
// its step: those against samples or tokens, those of evaluation, and those of
// monitors.
var notBySteps = regexp.MustCompile(`(?i) vs |(^|[/_ -])(eval|evaluation|val|valid|validation|test)([/_ -]|$)` +
	`|^(system|goodput|badput)/|^(step_deviation|hp_metric)$`)

// IsTrainingLoss reports whether a metric is certain to be the one that BestMetric picks.
func IsTrainingLoss(name string) bool { return slices.Contains(trainingLoss, name) }

// lossWords are those that leave "loss" the whole of the training loss, and no one term of it.
var lossWords = strings.Fields(`loss losses train training trainer tr step iter batch epoch per total global
	avg average mean running current reduced lm metrics learning`)

// IsLoss reports whether a metric is the loss that a training log would print.
func IsLoss(name string) bool {
	words := Words(name)
	isOther := func(word string) bool { return !slices.Contains(lossWords, word) }
	return slices.Contains(words, "loss") && !slices.ContainsFunc(words, isOther)
}

var word = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\pL[\p{Ll}\p{Lo}]*|\d+`)

// Words splits a metric's name at marks, digits and capitals, into lower case: train/gradNorm is train, grad and norm.
func Words(name string) []string {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// FollowsSteps reports whether a metric may be logged against the training step.
func FollowsSteps(name string) bool { return !notBySteps.MatchString(name) }

// Metric sums up one metric of a file.
type Metric struct {
	Name     string
	Points   int
	LastStep int64
}

// BestMetric returns the index of the metric that best marks the steps: a known
// training loss, or else the one logged most often. Of those, the lowest last
// step wins, since a higher one counts samples. It returns -1 if there is none.
func BestMetric(all []Metric) int {
	rank := func(s Metric) []int64 {
		known := int64(1)
		loss := int64(1)
		if IsTrainingLoss(s.Name) {
			known = 0
		}
		if strings.Contains(strings.ToLower(s.Name), "loss") {
			loss = 0
		}
		return []int64{known, -int64(s.Points), s.LastStep, loss}
	}
	best := -1
	for i, s := range all {
		if s.Points > 0 && FollowsSteps(s.Name) && (best < 0 || slices.Compare(rank(s), rank(all[best])) < 0) {
			best = i
		}
	}
	return best
}

// seriesPatterns tell a series by the words of a metric's name. The first that matches decides.
var seriesPatterns = []struct {
	series  string
	pattern *regexp.Regexp
}{
	{event.GradNorm, regexp.MustCompile(`(^| )(grad(ient)?s? ?(l 2 |2 0 )?norm( total)?|g ?norm)( step)?$|^norm$`)},
	// "throughput(tps)" is torchtitan's.
	{event.AcceleratorTokensPerSecond, regexp.MustCompile(`(^| )(` + tokenRate + ofAccelerator + `|` +
		`tok(en)?s?` + ofAccelerator + perSecond + `|per` + accelerator + ` ` + tokenRate + `|tgs|throughput tps)$`)},
	{event.TokensPerSecond, regexp.MustCompile(`(^| )` + tokenRate + `$`)},
	{event.SamplesPerSecond, regexp.MustCompile(`(^| )((samples?|examples?|images?|imgs?)` + perSecond + `|ips|fps|sps)$`)},
	// These are amounts of work, as MaxText logs them beside the rate.
	{"", regexp.MustCompile(`(^| )(per device|total) tflops$`)},
	{event.TFLOPS, regexp.MustCompile(`(^| )tflops?(` + perSecond + `)?(` + ofAccelerator + `)?$`)},
	{event.Tokens, regexp.MustCompile(`(^| )(tokens (seen|trained|consumed)|(total|seen|consumed|trained|num)( train)? tokens)$`)},
	{event.DataWait, regexp.MustCompile(`^(train )?data$|` +
		`(^| )((data|data ?load(ing|er)?|reader|load) ?(time|cost|wait)|time (metrics )?data( loading)?)( s| sec| seconds)?$`)},
}

const (
	perSecond     = `( per | )s(ec(ond)?)?`
	accelerator   = ` (gpu|device|chip|rank)`
	ofAccelerator = `( per)?` + accelerator
	tokenRate     = `(tok(en)?s?` + perSecond + `|tps|wps)`
)

// notMeasured matches the words of settings, and of figures for one part of a model.
var notMeasured = regexp.MustCompile(`(^| )(max|min|clip|peak|target|layers?|blocks?|weight|bias)( |$)`)

// SeriesOf returns which of event.SeriesNames a metric of the training loop is, or "".
func SeriesOf(name string) string {
	if IsLoss(name) {
		return event.Loss
	}
	words := strings.Join(Words(name), " ")
	if !FollowsSteps(name) || notMeasured.MatchString(words) || strings.Contains(name, "%") {
		return ""
	}
	for _, s := range seriesPatterns {
		if s.pattern.MatchString(words) {
			return s.series
		}
	}
	return ""
}
