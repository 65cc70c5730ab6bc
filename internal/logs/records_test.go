package logs_test

import (
	"fmt"
	"strings"
	"testing"

	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
	"chiphours/internal/segment/group"
)

func TestALogWithNoIdTakesUpFewOfAClustersRecords(t *testing.T) {
	const start = 1778486400
	var log strings.Builder
	for step := range 100 {
		fmt.Fprintf(&log, `{"chiphours": 1, "job": "a", "time": %d, "type": "step_end", "step": %d}`+"\n", start+60*step, step)
	}
	// others start a second apart, from so many seconds after the log.
	read := func(after int) (members, records int) {
		dump := fmt.Sprintf("JobID|Start|End|State|AllocTRES\n1|%d|%d|COMPLETED|gres/gpu=8\n", start-60, start+6000)
		for i := range 2000 {
			dump += fmt.Sprintf("%d|%d|%d|COMPLETED|gres/gpu=8\n", 2+i, start+after+i, start+after+9000)
		}
		root := folder(t, map[string]string{"a.jsonl": log.String(), "sacct.txt": dump})
		options := logs.Options{Settings: format.Settings{Wants: format.Events | format.Allocations}}
		contents := logs.NewReader([]string{root}, options).Read()
		return len(contents.Jobs[0].Members), len(contents.Files[1].Segments)
	}
	if members, records := read(7200); members != 2 || records != 1 {
		t.Errorf("on a quiet cluster, the job has %d members, and %d records were kept", members, records)
	}
	if members, records := read(0); members != 1 || records != group.TooManyRecords {
		t.Errorf("on a busy cluster, the job has %d members, and %d records were kept", members, records)
	}
}
