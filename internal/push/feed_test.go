package push_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/kube"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/push"
	"chiphours/internal/simulate"
)

// homeMade prints 4,000 steps of a loop that no profile knows, with one stall and one slow stretch.
func homeMade(line func(step int) string) (lines []string) {
	jitter := rand.New(rand.NewPCG(1, 1))
	at := simulate.Start
	for step := 1; step <= 4000; step++ {
		at = at.Add(time.Duration(1900+jitter.IntN(200)) * time.Millisecond)
		if step == 1500 {
			at = at.Add(time.Hour)
		} else if step > 3000 {
			at = at.Add(700 * time.Millisecond)
		}
		lines = append(lines, fmt.Sprintf("%s %s | loss %.4f\n", at.Format("2006-01-02T15:04:05.000000Z"), line(step), 2+8/float64(step)))
	}
	return lines
}

func requireHomeMade(t *testing.T, jobs []figures) {
	t.Helper()
	seconds := jobs[0]["seconds"].(map[string]any)
	isNear := func(got any, want float64) bool { return math.Abs(got.(float64)-want) < 5 }
	if len(jobs) != 1 || jobs[0]["productive_steps"] != 4000.0 || !isNear(seconds["productive"], 8700) || !isNear(seconds["stall"], 3600) {
		t.Errorf("the server has %v", jobs)
	}
	if slowdown := jobs[0]["pace"].(map[string]any)["slowdown_seconds"]; math.Abs(slowdown.(float64)-700) > 35 {
		t.Errorf("the slowdown is %v s", slowdown)
	}
}

func TestAFeedForgetsALoopsStepsAndTheServerKeepsThem(t *testing.T) {
	for name, line := range map[string]func(int) string{
		"steps":  func(step int) string { return fmt.Sprint("iter ", step) },
		"epochs": func(step int) string { return fmt.Sprintf("Epoch %d [%d/1000]", 1+(step-1)/1000, 1+(step-1)%1000) },
	} {
		t.Run(name, func(t *testing.T) {
			s, lines := newSite(t), homeMade(line)
			settings := format.Settings{Wants: format.Events, WindowBytes: 16 << 10}
			// The first sender is killed part of the way, and the second reads from the start.
			for _, sender := range []struct{ lines, every int }{{3400, 170}, {len(lines), 250}} {
				feed := push.NewFeed(s.mirror())
				log := logs.NewReader(nil, logs.Options{Settings: settings}).Container(kube.Origin{Namespace: "n", Pod: "train", Container: "c"}, 0)
				for i, text := range lines[:sender.lines] {
					if log.Add([]byte(text)); (i+1)%sender.every == 0 {
						s.must(feed.Follow("train", log, true))
						_, err := feed.Flush(t.Context())
						s.must(err)
					}
				}
				result, err := log.Result()
				s.must(err)
				if held := len(result.Segments[0].Events); held > 600 {
					t.Errorf("it holds %d events", held)
				}
				log.Close()
			}
			requireHomeMade(t, s.stored())
		})
	}
}

func TestFollowingAFileForgetsALoopsStepsAndEqualsAReport(t *testing.T) {
	stamped := homeMade(func(step int) string { return fmt.Sprint("iter ", step) })
	var timed, bar []string
	for i := range stamped {
		timed = append(timed, fmt.Sprintf("iter %d: loss %.4f, time %dms\n", i+1, 2+8/float64(i+1), 1900+i*37%200))
		bar = append(bar, fmt.Sprintf("Training:  50%%|#####| %d/4000 [%02d:%02d<10:00,  2.00it/s, loss=2.1]\n", i+1, i/120, i/2%60))
	}
	bar = append(bar, bar[len(bar)-1])
	for name, lines := range map[string][]string{"timestamps": stamped, "durations": timed, "a bar": bar} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			mirror := s.mirror()
			settings := format.Settings{Wants: format.Events, WindowBytes: 16 << 10}
			following := logs.NewReader([]string{s.root}, logs.Options{Settings: settings})
			for piece := range slices.Chunk(lines, 400) {
				s.appendTo("train.log", strings.Join(piece, ""))
				s.must(mirror.Poll(t.Context(), following))
			}
			if held := len(following.Poll().Files[0].Segments[0].Events); held > 1000 {
				t.Errorf("it holds %d events", held)
			}
			s.must(mirror.Finish(t.Context(), following))
			if name == "timestamps" { // its start is an estimate, which moves by some milliseconds
				requireHomeMade(t, s.stored())
			} else {
				s.requireReportOf(s.root)
			}
		})
	}
}
