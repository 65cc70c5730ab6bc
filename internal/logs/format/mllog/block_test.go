package mllog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chiphours/internal/ledger"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/mllog"
)

// book takes records such as block_stop@400,samples_count=1600, whose times are in seconds.
func book(t *testing.T, records string) *ledger.Ledger {
	t.Helper()
	const line = `:::MLLOG {"time_ms": %d, "key": %q, "value": 8, "metadata": {%s}}`
	var collector mllog.Collector
	for i, record := range strings.Fields(records) {
		parts := strings.Split(record, ",")
		key, at, _ := strings.Cut(parts[0], "@")
		since, err := time.ParseDuration(at + "s")
		if err != nil {
			t.Fatal(err)
		}
		var metadata []string
		for _, part := range parts[1:] {
			metadata = append(metadata, `"`+strings.Replace(part, "=", `": `, 1))
		}
		text := fmt.Appendf(nil, line, 1772445600000+since.Milliseconds(), key, strings.Join(metadata, ", "))
		if err := collector.Add(text, i+1); err != nil {
			t.Fatal(err)
		}
	}
	segments := collector.Segments(formattest.Text("result_0.txt", "", format.Settings{}))
	return ledger.Compute(segments[0].Events, nil, ledger.Options{StallAfter: ledger.DefaultStallAfter}, 0)
}

func TestBlocksAndEpochsStandInForSteps(t *testing.T) {
	for name, c := range map[string]struct {
		records                 string
		steps, productive, rest float64
	}{
		"epochs": {
			`epoch_stop@300,epoch_num=0 eval_start@300 eval_stop@320 epoch_stop@620,epoch_num=1 run_stop@620`,
			2, 600, 20,
		},
		"epochs in one block": {
			`block_start@0 epoch_stop@100,epoch_num=1 epoch_stop@200,epoch_num=2 epoch_stop@300,epoch_num=3
			block_stop@300 run_stop@300`, 3, 300, 0,
		},
		"one epoch in one block": {`block_start@0 epoch_start@0 block_stop@300 epoch_stop@300 run_stop@300`, 1, 300, 0},
		"a long first block": {
			`block_start@0,samples_count=0 block_stop@400,samples_count=1600 block_stop@500,samples_count=2000
			block_stop@600,samples_count=2400 run_stop@600`, 6, 600, 0,
		},
		"with a batch size": {
			`global_batch_size@0 block_start@0,samples_count=0 block_stop@400,samples_count=1600
			block_stop@500,samples_count=2000 block_stop@600,samples_count=2400 run_stop@600`, 300, 600, 0,
		},
		"stops that repeat their starts' counts": {
			`block_start@0,samples_count=0 block_stop@400,samples_count=0
			block_start@400,samples_count=1600 block_stop@500,samples_count=1600
			block_start@500,samples_count=2000 block_stop@600,samples_count=2000 run_stop@600,samples_count=2400`,
			6, 600, 0,
		},
		"sizes in epochs": {
			`block_start@0,epoch_count=2 block_stop@200 block_start@200,epoch_count=2 block_stop@400
			block_start@400,epoch_count=8 block_stop@1200 block_start@1200,epoch_count=2 block_stop@1400 run_stop@1400`,
			7, 1400, 0,
		},
		"a block that hung": {
			`block_start@0,samples_count=0 block_stop@400,samples_count=1600 block_stop@500,samples_count=2000
			block_stop@1500,samples_count=2400 block_stop@1600,samples_count=2800 run_stop@1600`, 7, 700, 900,
		},
		"every rank logs": {
			`block_stop@100,first_epoch_num=1 block_start@100,first_epoch_num=2 block_stop@100.2,first_epoch_num=1
			block_stop@200,first_epoch_num=2 block_stop@200,first_epoch_num=2 run_stop@200`, 2, 200, 0,
		},
		"counts that are no numbers": {
			`block_stop@100,samples_count="a" block_stop@200,epoch_count=-4
			block_stop@300,epoch_count=1e99 run_stop@300`,
			3, 300, 0,
		},
	} {
		l := book(t, "run_start@0 "+c.records)
		var productive, rest float64
		for _, span := range l.Timeline {
			if seconds := span.End.Sub(span.Start).Seconds(); span.Category == ledger.Productive {
				productive += seconds
			} else {
				rest += seconds
			}
		}
		steps := float64(*l.Attempts[0].LastStep)
		if steps != c.steps || productive != c.productive || rest != c.rest {
			t.Errorf("%s: %v steps, %v s productive and %v s not; want %v, %v and %v",
				name, steps, productive, rest, c.steps, c.productive, c.rest)
		}
	}
}
