package textlog_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/ledger"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/textlog"
	"chiphours/internal/simulate/styled"
)

var builtIn = textlog.NewReader(nil)

// styledLog returns the log of a seed's style. Decoding UTF-16 is not a format's job, so it is never in that.
func styledLog(seed uint64) ([]byte, styled.Truth) {
	style := styled.Random(seed)
	style.Windows = false
	return styled.Print(style, seed)
}

func readWhole(r *textlog.Reader, log string) (format.Result, error) {
	return formattest.Read(r.Format(), formattest.Text("a.log", log, format.Settings{}))
}

// growing hands out a text in pieces, and asks for the result so far before each, as one who follows a file does.
type growing struct {
	pieces  [][]byte
	decoder format.Decoder
	current bytes.Reader
}

func (g *growing) Read(into []byte) (int, error) {
	for g.current.Len() == 0 {
		if len(g.pieces) == 0 {
			return 0, io.EOF
		}
		_, _ = g.decoder.Result() // the start of a log may be refused
		g.current.Reset(g.pieces[0])
		g.pieces = g.pieces[1:]
	}
	return g.current.Read(into)
}

// readGrowing cuts a log at random bytes.
func readGrowing(r *textlog.Reader, log string, cuts int, seed uint64) (format.Result, error) {
	random := rand.New(rand.NewPCG(seed, 3))
	ends := []int{0, len(log)}
	for range cuts {
		ends = append(ends, random.IntN(len(log)))
	}
	slices.Sort(ends)
	g := &growing{}
	for i := range ends[1:] {
		g.pieces = append(g.pieces, []byte(log[ends[i]:ends[i+1]]))
	}
	text := formattest.Text("a.log", log, format.Settings{})
	text.Reader = g
	g.decoder = r.Format().New(text)
	if err := g.decoder.Read(); err != nil {
		return format.Result{}, err
	}
	return g.decoder.Result()
}

// validLedger returns the ledger of all of a result's segments, or nil if they have no events.
func validLedger(t *testing.T, result format.Result) *ledger.Ledger {
	t.Helper()
	var events []event.Event
	for _, s := range result.Segments {
		events = append(events, s.Events...)
	}
	l := ledger.Compute(events, nil, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
	if l == nil {
		return nil
	}
	at := l.Start
	for _, s := range l.Timeline {
		if s.Start != at || s.End <= s.Start {
			t.Fatalf("span %v follows %v", s, at)
		}
		at = s.End
	}
	if at != l.End {
		t.Fatalf("the spans end at %v, and the job at %v", at, l.End)
	}
	return l
}

func TestAGrowingLogEndsAsOneReadWhole(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			log, _ := styledLog(seed)
			whole, wholeErr := readWhole(builtIn, string(log))
			grown, grownErr := readGrowing(builtIn, string(log), 5, seed)
			if err := errors.Join(wholeErr, grownErr); err != nil {
				t.Fatal(err)
			}
			if len(whole.Segments) == 0 || !reflect.DeepEqual(grown, whole) {
				t.Errorf("the results differ for %+v", styled.Random(seed))
			}
		})
	}
}

// damage deletes, doubles and swaps some of a log's lines and draws, and may cut off either end.
func damage(log []byte, random *rand.Rand) string {
	text := strings.ReplaceAll(string(log), "\r", "\n")
	lines := strings.SplitAfter(text, "\n")
	for range 1 + random.IntN(6) {
		i := random.IntN(len(lines))
		switch random.IntN(4) {
		case 0:
			if len(lines) > 2 {
				lines = slices.Delete(lines, i, i+1)
			}
		case 1:
			lines = slices.Insert(lines, i, lines[i])
		case 2:
			slices.Reverse(lines[i:min(i+2, len(lines))])
		case 3:
			j := random.IntN(len(lines))
			reflect.Swapper(lines)(i, j)
		}
	}
	text = strings.Join(lines, "")
	if random.IntN(3) == 0 {
		text = text[random.IntN(len(text)/2):]
	}
	if random.IntN(3) == 0 {
		text = text[:len(text)-random.IntN(len(text)/2)]
	}
	return text
}

var damagedLogs = flag.Int("damaged", 120, "how many damaged logs to read")

func TestADamagedLogGivesAValidLedgerOfAboutItsLength(t *testing.T) {
	const mostTimesTheTruth = 3
	// These damage a clock where that matters most: at midnight, at an epoch's start, or on the first line.
	seeds := []uint64{212, 406, 608, 779, 1601, 1752, 1759, 1891, 2828, 2976}
	for seed := range uint64(*damagedLogs) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			log, truth := styledLog(seed)
			result, err := readWhole(builtIn, damage(log, rand.New(rand.NewPCG(seed, 4))))
			if err != nil && !errors.Is(err, textlog.ErrUnknown) {
				t.Fatal(err)
			}
			ran := truth.Productive + truth.Lost + truth.Evaluation + truth.Saves
			if l := validLedger(t, result); l != nil && l.Length() > mostTimesTheTruth*ran {
				t.Errorf("a run of %v is booked as %v: %+v", ran, l.Length(), styled.Random(seed))
			}
		})
	}
}

// letters spells a number, so that lines with different ones have different templates.
func letters(n int) string {
	return strings.Map(func(digit rune) rune { return 'g' + digit - '0' }, fmt.Sprint(n))
}

// printLines calls a function for the numbers from 1 to count.
func printLines(count int, line func(n int) string) string {
	var b strings.Builder
	for n := 1; n <= count; n++ {
		b.WriteString(line(n) + "\n")
	}
	return b.String()
}

func datedStep(n int) string {
	at := morning.Add(time.Duration(n) * time.Second)
	return fmt.Sprintf("%s step %d loss %.4f", at.Format(time.DateTime), n, 1/float64(n))
}

func TestOddLogsTakeBoundedWork(t *testing.T) {
	huge := strings.Repeat("9", 400)
	for _, c := range []struct {
		name  string
		lines int
		line  func(n int) string
		// seconds is the productive time, or zero if the log need only be refused or give a valid ledger.
		seconds int
	}{
		{"distinct templates", 10000, func(n int) string {
			return datedStep(n) + "\nsaved the test loss of epoch 3 as " + letters(n)
		}, 9999},
		{"distinct step lines", 10000, func(n int) string { return datedStep(n) + " " + letters(n%2500) }, 0},
		{"distinct bars", 10000, func(n int) string {
			return fmt.Sprintf("%s: 50%%|#| %d/%d [00:05<00:05, 1.00it/s, loss=0.5]", letters(n), n, 2*(n%500))
		}, 0},
		{"long lines", 20, func(n int) string { return datedStep(n) + strings.Repeat(" acc 0.5", 20000) }, 20},
		{"long rows of counts", 50, func(n int) string {
			return datedStep(n) + strings.Repeat(fmt.Sprintf(" it %d/99", n), 1000)
		}, 50},
		{"glued draws", 3, func(n int) string {
			return strings.Repeat(fmt.Sprintf("train: %d/9 [00:0%d<00:05, 1.00it/s]", n, n), 5000)
		}, 0},
		{"huge steps", 50, func(n int) string { return fmt.Sprintf("step %d%s loss 0.5 took 1s", n, huge[:n]) }, 0},
		{"huge epochs", 50, func(n int) string {
			const line = "epoch %d000000 step %d00000000/900000000 loss 0.%d %d.5 sec/step"
			return fmt.Sprintf(line, n, 1+n%9, n, 9000+n%3)
		}, 0},
		{"huge totals", 50, func(n int) string {
			return fmt.Sprintf("step %d/%s loss 0.%d took 1s", n, huge[:20+n%2], n)
		}, 0},
		{"huge lengths", 50, func(n int) string {
			return fmt.Sprintf("step %d loss 0.%d took %ss", n, n, huge[:n])
		}, 0},
		{"huge draws", 50, func(n int) string {
			return fmt.Sprintf("train: %d%s/%s [%d0000:00:00<?, %sit/s]", n, huge[:12], huge[:22], n, huge)
		}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Allocation stands for work too, and unlike time does not depend on the machine's load.
			const mostAllocated = 200 << 20
			const longest = 20 * time.Second
			log := printLines(c.lines, c.line)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			began := time.Now()
			result, err := readWhole(builtIn, log)
			took := time.Since(began)
			runtime.ReadMemStats(&after)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > mostAllocated || took > longest {
				t.Errorf("%d MiB are allocated in %v", allocated>>20, took)
			}
			if err != nil && (c.seconds > 0 || !errors.Is(err, textlog.ErrUnknown)) {
				t.Fatal(err)
			}
			l := validLedger(t, result)
			if c.seconds == 0 {
				return
			}
			if got := l.Timeline.Sum(l.Interval)[ledger.Productive]; got != time.Duration(c.seconds)*time.Second {
				t.Errorf("%v are productive, want %d s", got, c.seconds)
			}
		})
	}
}
