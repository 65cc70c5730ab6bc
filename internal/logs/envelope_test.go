package logs_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/kube"
	"chiphours/internal/logs"
	"chiphours/internal/segment"
	"chiphours/internal/simulate"
)

// ledgers words each job's times, whatever its files and its name.
func ledgers(c *logs.Contents) string {
	var jobs []string
	for _, job := range c.Jobs {
		l := ledgerOf(job)
		times := l.Timeline.Sum(l.Interval)
		for i := range times {
			times[i] = times[i].Round(time.Millisecond)
		}
		jobs = append(jobs, fmt.Sprintln(l.Start.UTC().Round(time.Millisecond), l.State, len(l.Attempts), times))
	}
	slices.Sort(jobs)
	return strings.Join(jobs, "")
}

func readFiles(t failer, files map[string]string) *logs.Contents {
	return reader(folder(t, files)).Read()
}

// podLines is a job that is killed twice, on a clock that is far from UTC.
func podLines(framework, job string, after time.Duration) []simulate.PodLine {
	printer := simulate.Printer{Run: job, Zone: time.FixedZone("", -7*3600)}
	attempts := simulate.Play(simulate.Start.Add(after), simulate.TwoKills)
	return printer.PodLines(simulate.Frameworks[framework], job+"-master-0", attempts...)
}

// stamped is a pod's own log, as from kubectl logs --timestamps.
func stamped(lines []simulate.PodLine) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&text, line.At.Format(time.RFC3339Nano), line.Text)
	}
	return text.String()
}

// twoJobs overlap in time, and a third pod trains nothing.
func twoJobs(t failer, framework string) (lines []simulate.PodLine, want string) {
	first, second := podLines(framework, "llama", 0), podLines(framework, "sft", 7*time.Minute)
	lines = slices.Concat(first, second)
	for i := range 50 {
		lines = append(lines, simulate.PodLine{Pod: "proxy", At: simulate.Start.Add(time.Duration(i) * time.Minute), Text: "GET /healthz"})
	}
	apart := readFiles(t, map[string]string{"llama/train.log": stamped(first), "sft/train.log": stamped(second)})
	if len(apart.Jobs) != 2 {
		t.Fatal("the logs apart are not two jobs")
	}
	return lines, ledgers(apart)
}

func requireLedgers(t failer, c *logs.Contents, want string) {
	t.Helper()
	if got := ledgers(c); got != want {
		t.Fatal(fmt.Sprintf("got:\n%swant:\n%s%v %v", got, want, c.Warnings, c.Unused))
	}
}

func TestEveryEnvelopeGivesTheJobsOfTheBareLogs(t *testing.T) {
	for _, framework := range []string{"megatron", "maxtext"} {
		lines, want := twoJobs(t, framework)
		for name, envelope := range simulate.Envelopes {
			t.Run(name+", "+framework, func(t *testing.T) {
				c := readFiles(t, map[string]string{"export": envelope.Export(lines)})
				requireLedgers(t, c, want)
				if len(c.Files[0].Warnings) > 0 || len(c.Unused) != 1 || !strings.Contains(c.Unused[0].Reason, "proxy") {
					t.Errorf("warnings %q, unused %q", c.Files[0].Warnings, c.Unused)
				}
				if c.Jobs[0].Name != "llama" || c.Jobs[1].Name != "sft" {
					t.Errorf("the jobs are %s and %s", c.Jobs[0].Name, c.Jobs[1].Name)
				}
			})
		}
	}
}

func TestExportsThatOverlapDoubleNothing(t *testing.T) {
	lines, want := twoJobs(t, "torchtitan")
	slices.SortStableFunc(lines, func(a, b simulate.PodLine) int { return a.At.Compare(b.At) })
	third := len(lines) / 3
	for name, envelope := range simulate.Envelopes {
		early, late := envelope.Export(lines[:2*third]), envelope.Export(lines[third:])
		t.Run(name+", in one file", func(t *testing.T) {
			requireLedgers(t, readFiles(t, map[string]string{"export": late + early}), want)
		})
		t.Run(name+", in two", func(t *testing.T) {
			requireLedgers(t, readFiles(t, map[string]string{"a.txt": early, "b.txt": late}), want)
		})
		t.Run(name+", in shards", func(t *testing.T) {
			shards := map[string]string{"a.txt": envelope.Export(lines[:third]), "b.txt": envelope.Export(lines[third:])}
			requireLedgers(t, readFiles(t, shards), want)
		})
	}
}

func TestEventsCiteTheEnvelopesLines(t *testing.T) {
	lines, _ := twoJobs(t, "torchtitan")
	for name, within := range map[string]int{"kubectl": 1, "logcli": 1, "gcloud": 20, "filter-log-events": 5} {
		export := simulate.Envelopes[name].Export(lines)
		inFile := strings.Split(export, "\n")
		steps := 0
		for _, s := range readFiles(t, map[string]string{"export": export}).Files[0].Segments {
			for _, e := range s.Events {
				if e.Kind != event.StepEnd {
					continue
				}
				steps++
				cited := strings.Join(inFile[e.Line-1:][:within], " ")
				if !strings.Contains(strings.Join(strings.Fields(cited), " "), fmt.Sprintf("step: %d ", e.Step)) {
					t.Fatalf("%s: step %d cites %s", name, e.Step, cited)
				}
			}
		}
		if steps == 0 {
			t.Errorf("%s has no steps", name)
		}
	}
}

func TestAFollowedEnvelopeGivesTheSameJobs(t *testing.T) {
	lines, want := twoJobs(t, "torchtitan")
	// Enough noise for each container's decoder to be kept, and not begun anew.
	for _, line := range lines {
		lines = append(lines, simulate.PodLine{Pod: line.Pod, At: line.At, Text: strings.Repeat("noise ", 200)})
	}
	for _, name := range []string{"kubectl", "logcli", "Fluent Bit's lines", "gcloud", "filter-log-events"} {
		t.Run(name, func(t *testing.T) {
			cluster := simulate.Cluster{Files: map[string]string{"export": simulate.Envelopes[name].Export(lines)}}
			root := folder(t, nil)
			following := reader(root)
			for _, share := range []float64{0.01, 0.21, 0.67, 0.9, 1} {
				must(t, cluster.Grow(root, share))
				following.Poll()
			}
			requireLedgers(t, following.Finish(), want)
		})
	}
}

func gzipped(t failer, text string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write([]byte(text))
	must(t, err)
	must(t, w.Close())
	return zipped.String()
}

// runtimeLines cuts each line in two, with a line of the other output between the halves.
func runtimeLines(lines []simulate.PodLine) string {
	var text strings.Builder
	for _, l := range lines {
		at, half := l.At.Format(time.RFC3339Nano), len(l.Text)/2
		fmt.Fprintf(&text, "%s stdout P %s\n%[1]s stderr F noise\n%[1]s stdout F %[3]s\n", at, l.Text[:half], l.Text[half:])
	}
	return text.String()
}

func TestTheKubeletsFolders(t *testing.T) {
	attempts := simulate.Play(simulate.Start, simulate.TwoKills)
	run := func(attempts ...[]simulate.Moment) []simulate.PodLine {
		return simulate.Printer{}.PodLines(simulate.Frameworks["torchtitan"], "", attempts...)
	}
	const container = "pods/team_llama-master-0_0a1b/main/"
	first := run(attempts[0])
	root := folder(t, map[string]string{
		container + "0.log.20260511-080200.gz":  gzipped(t, runtimeLines(first[:15])),
		container + "0.log.20260511-080400":     runtimeLines(first[15:30]),
		container + "0.log.20260511-080400.tmp": gzipped(t, runtimeLines(first[15:30]))[:200],
		container + "0.log":                     runtimeLines(first[30:]),
		container + "1.log":                     runtimeLines(run(attempts[1])),
		container + "2.log":                     runtimeLines(run(attempts[2])),
	})
	link := filepath.Join(root, "llama-master-0_team_main-"+strings.Repeat("5e", 32)+".log")
	must(t, os.Symlink(filepath.Join(root, container, "2.log"), link))

	c := reader(root).Read()
	requireLedgers(t, c, ledgers(readFiles(t, map[string]string{"train.log": stamped(run(attempts...))})))
	if len(c.Warnings) > 0 || len(c.Unused) != 1 {
		t.Errorf("warnings %q, unused %q", c.Warnings, c.Unused)
	}
	byLink, byFolder := reader(link).Read().Jobs[0].Members[0], c.Jobs[0].Members[0]
	if byLink.Kube == nil || fmt.Sprint(*byLink.Kube) != fmt.Sprint(*byFolder.Kube) {
		t.Errorf("by its link it is %+v, and by its folder %+v", byLink.Kube, byFolder.Kube)
	}
}

func TestLogsOfOneContainer(t *testing.T) {
	lines := podLines("torchtitan", "llama", 0)
	var docker, prefixed, bare []string
	for _, l := range lines {
		// Docker cuts a long line, and ends only its last piece.
		const chunk = 16 << 10
		long := l.Text + strings.Repeat(" ", chunk) + "Training completed\n"
		for _, piece := range []string{long[:chunk], long[chunk:]} {
			text, _ := json.Marshal(piece)
			docker = append(docker, fmt.Sprintf(`{"log":%s,"stream":"stdout","time":%q}`, text, l.At.Format(time.RFC3339Nano)))
		}
		prefixed = append(prefixed, "[pod/llama-master-0/main] "+l.Text)
		bare = append(bare, l.Text)
	}
	read := func(lines []string) *logs.Contents {
		return readFiles(t, map[string]string{"train.log": strings.Join(lines, "\n") + "\n"})
	}
	requireLedgers(t, read(docker), ledgers(readFiles(t, map[string]string{"train.log": stamped(lines)})))
	want := ledgers(read(bare))
	requireLedgers(t, read(prefixed), want)
	slices.Reverse(bare)
	requireLedgers(t, read(bare), want)
}

func TestTheEnvelopeIsTheClockOfLinesThatHaveNone(t *testing.T) {
	for shape, layout := range map[string]string{
		"text": "step %d loss %.3f", "JSON": `{"step": %d, "loss": %.3f}`, "a table": `{"step": %d, "loss": %.3f, "step_time": 9.5}`,
	} {
		var lines []simulate.PodLine
		for step := 1; step <= 60; step++ {
			at := simulate.Start.Add(time.Duration(step) * 10 * time.Second)
			lines = append(lines, simulate.PodLine{Pod: "loop", At: at, Text: fmt.Sprintf(layout, step, 9/float64(step))})
		}
		for name, envelope := range simulate.Envelopes {
			c := readFiles(t, map[string]string{"export": envelope.Export(lines)})
			if len(c.Jobs) != 1 {
				t.Errorf("%s in %s: %d jobs; %v", shape, name, len(c.Jobs), c.Unused)
			} else if end := ledgerOf(c.Jobs[0]).End; !end.UTC().Equal(lines[59].At) {
				t.Errorf("%s in %s ends at %v", shape, name, end)
			}
		}
	}
}

func TestRecorderEntriesAmongPrintedLines(t *testing.T) {
	lines := podLines("torchtitan", "llama", 0)
	export := simulate.Envelopes["a sink of Cloud Logging"].Export(lines)
	const entry = `{"insertId": "b", "jsonPayload": {"job_name": "other", "step_count": %d, "step_start_time": %d}}` + "\n"
	for step := range 5 {
		export += fmt.Sprintf(entry, step, simulate.Start.Unix()-86400+int64(10*step))
	}
	c := readFiles(t, map[string]string{"export": export})
	if len(c.Jobs) != 2 || c.Jobs[0].Name != "other" || c.Jobs[1].Name != "llama" {
		t.Fatalf("got %s", ledgers(c))
	}
	if recorded := c.Jobs[0].Members[0]; recorded.Quality != segment.Instrumented || int(recorded.Events[0].Line) != len(lines)+1 {
		t.Errorf("the first entry is at line %d", recorded.Events[0].Line)
	}
}

func TestIncompleteExportsSaySo(t *testing.T) {
	lines := podLines("torchtitan", "llama", 0)
	export := func(name string, lines []simulate.PodLine) string { return simulate.Envelopes[name].Export(lines) }
	events := export("filter-log-events", lines)
	for want, text := range map[string]string{
		"exactly 100 lines":           export("Loki's API", lines[:100]),
		"token of a next page":        strings.Replace(events, `"searchedLogStreams": []`, `"nextToken": "x"`, 1),
		"cut short or damaged":        events[:len(events)/2],
		"skipped 1 unreadable record": export("Fluent Bit's lines", lines) + `{"log": "step`,
		"--format json":               "---\ninsertId: a1\ntextPayload: step 1\n",
		"no lines in it":              export("Loki's API", nil),
		"--include-common-labels": export("logcli", lines[50:]) +
			strings.ReplaceAll(export("logcli", lines[:50]), `, namespace="team", pod="llama-master-0"`, ""),
	} {
		f := readFiles(t, map[string]string{"export": text}).Files[0]
		if got := fmt.Sprint(f.Warnings, f.Problem); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestAContainersLiveLogIsReadLikeItsFile(t *testing.T) {
	lines := podLines("torchtitan", "llama", 0)
	for _, noise := range []string{"", strings.Repeat("noise ", 200)} {
		live := reader().Container(kube.Origin{Namespace: "team", Pod: "llama-master-0", UID: "0a1b", Container: "main"}, 0)
		var first string
		for i, line := range lines {
			live.Add([]byte(stamped([]simulate.PodLine{line})))
			live.Add([]byte(line.At.Format(time.RFC3339Nano) + " " + noise))
			if result, _ := live.Result(); i == 10 {
				first = result.Segments[0].Key
			}
		}
		live.Close()
		result, err := live.Result()
		must(t, err)
		job := &logs.Job{}
		for _, s := range result.Segments {
			job.Members = append(job.Members, logs.Member{Segment: s})
		}
		requireLedgers(t, &logs.Contents{Jobs: []*logs.Job{job}}, ledgers(readFiles(t, map[string]string{"train.log": stamped(lines)})))
		if s := result.Segments[0]; s.Key != first || s.NameHint != "llama" {
			t.Errorf("the key was %s, and the segment is %+v", first, s.Identity)
		}
	}
}

func TestEnvelopesHoweverTheyAreSaved(t *testing.T) {
	lines, want := twoJobs(t, "torchtitan")
	prefixed := simulate.Envelopes["kubectl"].Export(lines)
	keyOrder := regexp.MustCompile(`("stream":\{.*?\}),("values":.*?"\]\])`)
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(prefixed, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(prefixed, "\n", "\r"),
		"kubectl's notice":  `Defaulted container "main" out of: main, proxy` + "\n" + prefixed,
		"values come first": keyOrder.ReplaceAllString(simulate.Envelopes["Loki's API"].Export(lines), "$2,$1"),
		"gzip":              gzipped(t, simulate.Envelopes["gcloud"].Export(lines)),
	} {
		t.Run(name, func(t *testing.T) { requireLedgers(t, readFiles(t, map[string]string{"export": text}), want) })
	}
}

func TestAJSONExportBelowOtherTextIsRefused(t *testing.T) {
	lines := podLines("torchtitan", "llama", 0)
	for _, export := range []string{
		simulate.Envelopes["filter-log-events"].Export(lines),
		simulate.Envelopes["gcloud"].Export(lines),
		simulate.Envelopes["Loki's API"].Export(lines),
		`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}`,
		`{"meta": {"slurm": {}}, "jobs": []}`,
	} {
		c := readFiles(t, map[string]string{"export": "Warning: a flag is deprecated\n```\n" + export + "\n```\n"})
		if got := fmt.Sprint(c.Files[0].Problem); !strings.Contains(got, "remove all before line 3") {
			t.Errorf("%.40q: %s", export, got)
		}
	}
	const pod = "The pod:\n" + `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}` + "\n"
	want := ledgers(readFiles(t, map[string]string{"train.log": stamped(lines)}))
	requireLedgers(t, readFiles(t, map[string]string{"train.log": pod + stamped(lines)}), want)
}
