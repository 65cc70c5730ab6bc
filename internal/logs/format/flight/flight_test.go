package flight_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"chiphours/internal/diagnose/collective"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/flight"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/testenv"
)

const (
	start   = 1767225600_000_000_000
	capture = "../../../../testdata/captures/torch-2.16.0-flight-recorder/"
)

type failer interface{ Fatalf(string, ...any) }

func resultOf(t failer, name, content string) format.Result {
	text := formattest.Text(name, content, format.Settings{Wants: format.Dumps})
	if flight.NewFormat().Bid(text) != format.Sure {
		t.Fatalf("%s is not taken for a dump", name)
	}
	result, err := formattest.Read(flight.NewFormat(), text)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return result
}

func dumpOf(t failer, name, content string) collective.Dump { return *resultOf(t, name, content).Dump }

func dumpsIn(t *testing.T, glob string) (dumps []collective.Dump) {
	for _, path := range testenv.Glob(t, glob) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		dumps = append(dumps, dumpOf(t, path, string(content)))
	}
	return dumps
}

func describe(v collective.Verdict) string {
	var parts []string
	for _, c := range v.Culprits {
		parts = append(parts, fmt.Sprintf("%d %s %s", c.Rank, c.Stop, c.Operation))
	}
	return fmt.Sprintf("%s; %d wait", strings.Join(parts, ", "), v.Waiting)
}

func TestRealHangsOfMegatron(t *testing.T) {
	for folder, want := range map[string]string{
		"lock_gil_1st": "9 host all_to_all 45265 of group 72 (EXPERT_MODEL_PARALLEL_GROUP), " +
			"14 host all_to_all 45265 of group 72 (EXPERT_MODEL_PARALLEL_GROUP); 14 wait",
		"gpu_error_2nd": "9 device _all_gather_base 87749 of group 37 (TENSOR_MODEL_PARALLEL_GROUP), " +
			"14 device _all_gather_base 87749 of group 38 (TENSOR_MODEL_PARALLEL_GROUP); 14 wait",
	} {
		dumps := dumpsIn(t, testenv.Shared(t, "flight-recorder/"+folder)+"/_dump_*")
		verdict := collective.Blame(dumps)
		if got := describe(verdict); got != want || verdict.Partial() {
			t.Errorf("%s: %s", folder, got)
		}
	}
}

func TestARealHangOfGloo(t *testing.T) {
	for encoding, frame := range map[string]string{"pickle": "hang_with_dumps.py:28 in train", "json": "<nil>"} {
		verdict := collective.Blame(dumpsIn(t, capture+encoding+"/*"))
		if got := describe(verdict); got != "2 host all_reduce 3 of group 2; 3 wait" {
			t.Fatalf("%s: %s", encoding, got)
		}
		if got := fmt.Sprint(verdict.Culprits[0].Operation.Frame); !strings.HasSuffix(got, frame) {
			t.Errorf("%s: the frame is %s", encoding, got)
		}
	}
}

func TestADumpCutAnywhereIsSaidToBe(t *testing.T) {
	for _, name := range []string{"pickle/rank_2", "json/rank_2.json"} {
		whole, err := os.ReadFile(capture + name)
		if err != nil {
			t.Fatal(err)
		}
		for size := 100; size < len(whole); size += 7 {
			result := resultOf(t, name, string(whole[:size]))
			if !result.Dump.Cut || result.Dump.Rank != 2 || !strings.Contains(result.Warnings[0], "cut short") {
				t.Fatalf("%s at %d: %+v", name, size, result)
			}
		}
	}
}

func TestWhichEntriesAreUnfinished(t *testing.T) {
	entry := func(name string, number int, more string) string {
		key := "collective_seq_id"
		if strings.Contains(name, " ") {
			key = `is_p2p":true,"p2p_seq_id`
		}
		return fmt.Sprintf(`{"process_group":["0",""],"profiling_name":%q,"%s":%d%s}`, name, key, number, more)
	}
	const done, retired = `,"state":"completed"`, `,"retired":true`
	for name, c := range map[string]struct {
		entries []string
		oldest  int64
	}{
		"timed out":            {[]string{entry("nccl:all_reduce", 8, retired), entry("nccl:all_reduce", 9, "")}, 8},
		"no device events":     {[]string{entry("gloo:all_reduce", 8, retired), entry("gloo:all_reduce", 9, "")}, 9},
		"a batch":              {[]string{entry("nccl:send 0->1", 3, ""), entry("nccl:coalesced", 3, done)}, 0},
		"a batch left out":     {[]string{entry("nccl:send 0->1", 6, ""), entry("nccl:send 0->1", 7, "")}, 0},
		"overtaken by another": {[]string{entry("nccl:recv 0<-1", 6, ""), entry("nccl:send 0->2", 7, done)}, 6},
	} {
		const rest = `"pg_config":{},"pg_status":{"0":{"last_enqueued_collective":"9","last_completed_collective":"7"}}`
		dump := dumpOf(t, "rank_0", `{"entries":[`+strings.Join(c.entries, ",")+`],`+rest+`}`)
		var oldest int64
		if dump.Oldest != nil {
			oldest = dump.Oldest.Number
		}
		if oldest != c.oldest {
			t.Errorf("%s: the oldest is %d, want %d", name, oldest, c.oldest)
		}
	}
}

func TestTheRankIsInTheName(t *testing.T) {
	const empty = `{"pg_config":{}}`
	for _, name := range []string{"run3/nccl_trace_rank_12", "job7_rank12.json.gz", "12.pkl"} {
		if dump := dumpOf(t, name, empty); dump.Rank != 12 {
			t.Errorf("%s is of rank %d", name, dump.Rank)
		}
	}
	_, err := formattest.Read(flight.NewFormat(), formattest.Text("run3/dump", empty, format.Settings{}))
	if err == nil || !strings.Contains(err.Error(), "does not end in its rank") {
		t.Errorf("with no rank: %v", err)
	}
}

func TestAMissingCulpritIsOnlySuspected(t *testing.T) {
	dumps := slices.Delete(dumpsIn(t, capture+"pickle/*"), 2, 3)
	verdict := collective.Blame(dumps)
	if got := fmt.Sprint(verdict.Culprits, verdict.Suspects, verdict.Missing, verdict.Partial()); got != "[] [2] [2] true" {
		t.Error(got)
	}
}

func TestLimits(t *testing.T) {
	for want, entries := range map[string]string{
		"limit of a million entries": strings.Repeat("{},", 1_000_000),
		"limit of 128 MiB":           strings.Repeat(" ", 128<<20),
	} {
		result := resultOf(t, "rank_0", `{"pg_config":{},"entries":[`+entries+`{}]}`)
		if !result.Dump.Cut || !strings.Contains(result.Warnings[0], want) {
			t.Errorf("%s: %q", want, result.Warnings)
		}
	}
}
