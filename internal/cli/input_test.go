package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

const example = "examples/preempted-run"

func compressed(t *testing.T, text string, open func(io.Writer) io.WriteCloser) string {
	t.Helper()
	var out bytes.Buffer
	w := open(&out)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func gzipped(t *testing.T, text string) string {
	return compressed(t, text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

// savedAs returns a text as various tools save it.
func savedAs(t *testing.T, text string) map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return map[string]string{
		"byte-order mark": "\ufeff" + text, "UTF-16": utf16, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines": "\n" + strings.ReplaceAll(text, "\n", "\n \n"), "no last newline": strings.TrimSuffix(text, "\n"),
		"gzip": gzipped(t, text),
		"zstd": compressed(t, text, func(w io.Writer) io.WriteCloser {
			encoder, _ := zstd.NewWriter(w)
			return encoder
		}),
	}
}

func TestRecorderEntriesHoweverTheyAreSaved(t *testing.T) {
	log := read(t, example+"/goodput.jsonl")
	want, forms := reportJob(t, example), savedAs(t, log)
	var wrapped []string
	for line := range strings.Lines(log) {
		line = regexp.MustCompile(`("step(_count)?": \d+)`).ReplaceAllString(strings.TrimSpace(line), "$1.0")
		wrapped = append(wrapped, `{"insertId": "a}\"", "jsonPayload": `+line+`, "severity": "INFO"}`)
	}
	slices.Reverse(wrapped)
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte("["+strings.Join(wrapped, ",")+"]"), "", "  "); err != nil {
		t.Fatal(err)
	}
	forms["gcloud's array"], forms["a sink's lines"] = indented.String(), strings.Join(wrapped, "\n")
	// The timestamps alone are longer than the head by which a format is told.
	cache := `{"query": {"project_id": "p", "workload_id": "w", "start_time": null}, ` +
		`"fetched_at": "2026-01-01T00:00:00+00:00", ` +
		`"timestamps": [` + strings.Repeat(`"2026-01-01T00:00:00.000001+00:00", `, 10_000) + `""], ` +
		`"entries": [` + strings.ReplaceAll(strings.TrimSpace(log), "\n", ", ") + "]}"
	var indentedCache bytes.Buffer
	if err := json.Indent(&indentedCache, []byte(cache), "", "  "); err != nil {
		t.Fatal(err)
	}
	forms["the timeline's cache"] = cache
	forms["the timeline's cache, indented"] = indentedCache.String()
	forms["NaN"] = strings.ReplaceAll(log, "null", "NaN")
	forms["exponents"] = regexp.MustCompile(`\b1(\d{9})\.(\d+)`).ReplaceAllString(log, "1.$1${2}E9")
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			got := reportJob(t, file(t, text))
			got.requireSameLedger(t, want)
			got.require(t, figures{"warnings.0": "(no such item)"})
		})
	}
	t.Run("standard input", func(t *testing.T) {
		parseJobs(t, chiphours(gzipped(t, log), "report", "-", "--format", "json").stdout)[0].requireSameLedger(t, want)
	})
	t.Run("shards by glob", func(t *testing.T) {
		shards := folder(t, map[string]string{"a/1/S0.json": strings.Join(wrapped[:700], "\n"), "b/S1.json": strings.Join(wrapped[600:], "\n")})
		reportJob(t, filepath.Join(shards, "**", "*.json")).requireSameLedger(t, want)
	})
}

func TestTextLogsHoweverTheyAreSaved(t *testing.T) {
	for name, text := range savedAs(t, simulate.Printer{}.Appended(simulate.Frameworks["megatron"], simulate.Play(simulate.Start, simulate.TwoKills), 5001)) {
		t.Run(name, func(t *testing.T) { reportJob(t, file(t, text)).require(t, truthOfTwoKills) })
	}
}

func TestEventsGiveTheSameReportAsTheirLogs(t *testing.T) {
	simulated := folder(t, simulate.Printer{}.Files(simulate.Frameworks["maxtext"], simulate.Play(simulate.Start, simulate.TwoKills), 5001))
	cases := testenv.Glob(t, "testdata/ledger/*.jsonl")
	for _, logs := range append(cases, example, "testdata/runs/hf-trainer", "testdata/runs/tensorboard-only", simulated) {
		got, want := reportJob(t, file(t, succeed(t, "events", logs))), reportJob(t, logs)
		got.requireSameLedger(t, want)
		if fmt.Sprint(got["attempts"]) != fmt.Sprint(want["attempts"]) {
			t.Errorf("%s: attempts are %v, want %v", logs, got["attempts"], want["attempts"])
		}
	}
}

func TestUnreadableLinesAreCountedAndTheRestIsUsed(t *testing.T) {
	log := read(t, "testdata/ledger/control-restart.jsonl")
	want := reportJob(t, file(t, log))
	for bad, reason := range map[string]string{
		`{"job_name": "j", "step_count": 3, "step_start_ti`:                            "not valid JSON",
		`{"job_name": "j", "step_count": 1e300, "step_start_time": 1767225605}`:        "not a whole number",
		`{"job_name": "j", "step_count": 2.5, "step_start_time": 1767225605}`:          "not a whole number",
		`{"job_name": "j", "step_count": 3, "step_start_time": 1767225605000}`:         "not between the years",
		`{"job_name": "j", "step_count": 3, "step_start_time": null}`:                  "its time is null",
		`{"job_name": "j", "step_count": "three", "step_start_time": 1767225605}`:      "wrong type",
		`{"job_name": "` + strings.Repeat("j", 300) + `", "job_end_time": 1767225605}`: "longer than 256 bytes",
		`{"chiphours": 2, "job": "j", "type": "job_end", "time": 1767225605}`:          "event format 2",
		`{"chiphours": 1, "job": "j", "type": "stop", "time": 1767225605}`:             "unknown event type",
		`{"chiphours": 1, "job": "j", "type": "job_end", "time": "2026-01-01 00:00"}`:  "RFC 3339 with a zone",
		strings.Repeat(`{"a":`, 100_000):                                               "not valid JSON",
	} {
		got := reportJob(t, file(t, log+bad))
		got.requireSameLedger(t, want)
		got.requireWarning(t, "skipped 1 unreadable record")
		got.requireWarning(t, "input:25: ")
		got.requireWarning(t, reason)
	}
	t.Run("a restart appends to half a line", func(t *testing.T) {
		restart := `{"job_name": "j", "job_start_time": 1767226300`
		got := reportJob(t, file(t, strings.Replace(log, restart, `{"job_name": "j", "step_co`+restart, 1)))
		got.requireSameLedger(t, want)
		got.requireWarning(t, "input:13: ")
	})
	t.Run("compressed data is cut short", func(t *testing.T) {
		whole := gzipped(t, read(t, example+"/goodput.jsonl"))
		got := reportJob(t, file(t, whole[:len(whole)/2]))
		got.require(t, figures{"disruptions": 1})
		got.requireWarning(t, "cut short or damaged")
	})
}

func TestAbsurdStepsAndTimesCostNothing(t *testing.T) {
	log := file(t, `{"step_count": 0, "step_start_time": 946684800}
{"step_count": 1, "step_start_time": 946684801}
{"step_count": 2, "step_start_time": 2946684801}
{"step_count": 999999999999999, "step_start_time": 4102444798}
{"job_end_time": 4102444799}`)
	for _, format := range []string{"text", "html", "trace"} {
		if size := len(succeed(t, "report", log, "--format", format)); size > 100_000 {
			t.Errorf("the %s report has %d bytes", format, size)
		}
	}
	reportJob(t, log).require(t, figures{"total_seconds": 4102444799 - 946684800})
}

func TestRefusals(t *testing.T) {
	longLine := read(t, "testdata/ledger/control-restart.jsonl") + strings.Repeat("x", 16<<20+3) + "\n"
	requireFailure(t, 1, "line 25 is longer than the limit of 16 MiB", "report", file(t, longLine))
	requireFailure(t, 1, "line 25 is longer than the limit of 16 MiB", "report", file(t, gzipped(t, longLine)))
	requireFailure(t, 1, "line 2 is longer than the limit of 16 MiB", "report", example, file(t, "starting\n"+strings.Repeat("x", 17<<20)))
	nothing := folder(t, map[string]string{"notes.txt": "hello\n", "model.pt": "\x00\x01"})
	requireFailure(t, 1, "notes.txt: no line is in a known format", "report", nothing)
	requireFailure(t, 1, "'chiphours report --help' lists", "report", nothing)
	requireText(t, succeed(t, "report", "--help"), "TensorBoard event files")
	requireFailure(t, 1, "no such file or folder", "report", "absent")
	requireFailure(t, 1, "no job had started", "report", example, "--at", "2020-01-01")
	for _, usage := range [][]string{
		{"report"}, {"frobnicate"}, {"run"}, {"report", example, "--nope"}, {"report", example, "--format", "xml"}, {"report", example, "--at", "yesterday"},
		{"report", example, "--from", "2026-02-01", "--to", "2026-01-01"}, {"report", example, "--exclude", "2026-02-01"},
		{"report", example, "--price", "NaN"}, {"report", example, "--accelerators", "-1"}, {"report", example, "--timezone", "Mars/Olympus"},
		{"report", example, "--stall-after", "soon"}, {"events", example, "--date-order", "ymd"},
	} {
		requireFailure(t, 2, "--help", usage...)
	}
}

// stepTable has 30 steps, 100 s apart, from step 985 on 3 February; ten are then redone.
func stepTable(header string, row func(step int, at time.Time) string) string {
	text := header + "\n"
	for i := range 40 {
		step, at := 985+i, time.Date(2026, 2, 3, 11, 30, 0, 500e6, time.UTC).Add(time.Duration(i)*100*time.Second)
		if i >= 25 {
			step, at = step-10, at.Add(time.Hour)
		}
		text += row(step, at) + "\n"
	}
	return text
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	dated := func(separator, layout string) func(int, time.Time) string {
		return func(step int, at time.Time) string { return fmt.Sprint(step, separator, at.Format(layout)) }
	}
	grouped := func(step int, mark string) string {
		if step < 1000 {
			return fmt.Sprint(step)
		}
		return fmt.Sprintf("1%s%03d", mark, step-1000)
	}
	clean := stepTable("step,timestamp", func(step int, at time.Time) string { return fmt.Sprintf("%d,%d.5", step, at.Unix()) })
	want := reportJob(t, file(t, clean))
	want.require(t, figures{"start": "2026-02-03T11:30:00.5Z", "disruptions": 1, "steps_redone": 10, "seconds.recovery": 3600, "ideal_step_seconds": 100})

	slashes := stepTable("step,time", dated(",", "02/01/2006 15:04:05.0"))
	forms := savedAs(t, clean)
	for name, text := range map[string]string{
		"W&B": stepTable(",_step,_runtime,_timestamp,train/step", func(step int, at time.Time) string {
			return fmt.Sprintf("0,7,1,%d.5,%d.0\n1,8,1,%d.9,", at.Unix(), step, at.Unix())
		}),
		"MLflow": stepTable("run_id,key,value,step,timestamp", func(step int, at time.Time) string {
			return fmt.Sprintf("r,loss,1.0,%d,%d\nr,system/cpu,1.0,%d,%d", step, at.UnixMilli(), at.Unix()%7, at.UnixMilli()+9)
		}),
		"TensorBoard": stepTable("Wall time,Step,Value", func(step int, at time.Time) string { return fmt.Sprintf("%d.5,%d,NaN", at.Unix(), step) }),
		"JSON Lines": stepTable("", func(step int, at time.Time) string {
			return fmt.Sprintf(`{"global_step": %d, "loss": 2.5, "lr": NaN, "time": %q}`, step, at.Format(time.RFC3339Nano))
		}),
		"decimal commas": stepTable("sep=;\nRun 7;\n\nSTEP;Timestamp", func(step int, at time.Time) string { return fmt.Sprintf("%s;%d,5", grouped(step, "."), at.Unix()) }),
		"quoted groups":  stepTable(`"Step", "Time"`, func(step int, at time.Time) string { return fmt.Sprintf(`"%s", "%d.5"`, grouped(step, ","), at.Unix()) }),
		"inch marks":     stepTable("step,time,a,b", func(step int, at time.Time) string { return fmt.Sprintf(`%d,%d.5,"a "b" c",27" wide`, step, at.Unix()) }),
		"long notes": stepTable("step,note,time", func(step int, at time.Time) string {
			return fmt.Sprintf(`%d,"%s",%d.5`, step, strings.Repeat("1,\"\"2\"\",3\n\n", 30), at.Unix())
		}),
		"tabs":        stepTable("Iteration\tDate Time", dated("\t", "2006/01/02 15:04:05.0")),
		"German":      stepTable("step;date;time", dated(";", "02.01.2006;15:04:05,0")),
		"month names": stepTable("step;time", dated(";", "Jan 2, 2006 3:04:05.0 PM")),
		"with an offset": stepTable("step,time", func(step int, at time.Time) string {
			return dated(",", time.RFC3339Nano)(step, at.In(time.FixedZone("", -19800)))
		}),
	} {
		forms[name] = text
	}
	for name, text := range forms {
		t.Run(name, func(t *testing.T) { reportJob(t, file(t, text)).requireSameLedger(t, want) })
	}
	reportJob(t, file(t, slashes), "--date-order", "dmy").requireSameLedger(t, want)
	reportJob(t, file(t, strings.Replace(clean, "step,timestamp", "n,when", 1)), "--step-column", "N", "--time-column", "when").requireSameLedger(t, want)

	for text, mentions := range map[string]string{
		slashes:                                               `line 2: the date "03/02/2026" could be day first or month first`,
		"step,iteration,time\n1,1,1770000000\n":               `both "step" and "iteration"`,
		"n,timestamp\n1,1770000000\n":                         "--step-column",
		"step,_runtime\n1,5\n":                                "no date and no training loss",
		"step,loss\n1,5.5\n2,6.5\n":                           "no timestamp, elapsed total or duration",
		"step,time\n1,1770000000,5\n":                         "more cells than the header",
		"step;time\n1,000;1770000000\n2,000;1770000010\n":     "thousands mark or a decimal one",
		"step,time\n1,1.77012E+09\n2,1.77012E+09\n":           "too coarse",
		"step,time\n1,2026-02-03 11:30\n2,2026-02-03 11:30\n": "too coarse",
	} {
		requireFailure(t, 1, mentions, "report", file(t, text))
	}
}

func TestRowsAndValuesPastTheLimits(t *testing.T) {
	large := strings.Repeat("x", 6<<20) + "\n"
	steps := stepTable("step,timestamp,note", func(step int, at time.Time) string { return fmt.Sprint(step, ",", at.Unix(), ",") })
	trace := "TIMESTAMP,ContextTokens,GeneratedTokens\n" + strings.Repeat("2023-11-16 18:00:00,10,10\n2023-11-16 18:02:00,10,10\n", 20)
	for command, table := range map[string]string{"report": steps, "replay": trace} {
		requireFailure(t, 1, "the row at line 42 is longer than the limit of 16 MiB", command, file(t, table+`1,"`+large+large+large))
		requireFailure(t, 1, "line 42 has over 100000 cells", command, file(t, table+strings.Repeat(",", 200_000)))
		requireText(t, succeed(t, command, file(t, table+`1,2,"cut short`)), "a quote is never closed")
		for _, after := range []string{"\n1,2,3", "\n1,2,3\n1,2,\"open"} {
			requireFailure(t, 1, "line 42: a quote is never closed", command, file(t, table+`1,2,"open`+after))
		}
		requireFailure(t, 1, "line 42 has more cells", command, file(t, table+"2023-11-16 18:00:00,1,374,44"))
	}
	requireFailure(t, 1, "a quote is never closed", "report", folder(t, map[string]string{"a.csv": steps, "b.csv": steps + "1,2,\"open\n1,2,3"}))
	requireFailure(t, 1, "a value is longer than the limit of 16 MiB", "placement", file(t, `{"apiVersion": "v1", "items": [{"kind": "Pod", "spec": "`+strings.Repeat("x", 100<<20)))
}
