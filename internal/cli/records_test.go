package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	clusterMonth = "examples/cluster-month/"
	fleetHours   = "total.allocated_accelerator_hours"
)

func hoursAt(j job, path string) about { return about{j.at(path).(float64), 1e-4} }

func TestReportOfRecordsAloneTotalsTheirHours(t *testing.T) {
	for _, period := range [][]string{nil, {"--from", "2026-04-01", "--to", "2026-05-01"}, {"--from", "2026-05-01"}} {
		args := append([]string{clusterMonth + "sacct.txt", "--price", "2"}, period...)
		review := asJSON(t, append([]string{"fleet"}, args...)...)
		asJSON(t, append([]string{"report"}, args...)...).require(t, figures{
			"fleet.total_accelerator_hours": hoursAt(review, fleetHours), "fleet.total_cost": hoursAt(review, "total.allocated_cost"),
			"fleet.logged_accelerator_hours": 0, "fleet.goodput_percent": nil, "fleet.other_jobs": 0,
		})
	}
	text := succeed(t, "report", clusterMonth+"sacct.txt", "--price", "2")
	requireText(t, text, "chiphours fleet", "which cost")
	if strings.Contains(text, "--accelerators") || strings.Contains(text, "--profile") {
		t.Errorf("it gives advice that is for logs:\n%s", text)
	}
}

func TestReportBesideALogStatesTheOtherJobs(t *testing.T) {
	paths := []string{clusterMonth + "sacct.txt", clusterMonth + "logs/slurm-1289.out"}
	for _, period := range [][]string{{"--to", "2026-06-01"}, {"--from", "2026-04-01", "--to", "2026-05-01"}} {
		review := asJSON(t, append([]string{"fleet", paths[0]}, period...)...)
		got := asJSON(t, append([]string{"report", paths[0], paths[1]}, period...)...)
		others := review.at(fleetHours).(float64) - got.at("fleet.total_accelerator_hours").(float64)
		got.require(t, figures{
			"fleet.jobs": 1, "fleet.other_jobs": review.at("total.jobs").(float64) - 1,
			"fleet.other_accelerator_hours": about{others, 1e-4},
		})
	}
	for _, format := range []string{"text", "markdown", "html", "json", "csv", "trace"} {
		result := chiphours("", "report", paths[0], paths[1], "--format", format)
		requireText(t, result.stderr, "other jobs of the scheduler's with no log", "accelerator-hours; `chiphours fleet`")
	}
	asJSON(t, "report", paths[0], paths[1], "--exclude", "2026-01-01/2026-04-01", "--at", "2026-05-01").require(t, figures{
		"fleet.other_accelerator_hours": hoursAt(
			asJSON(t, "report", paths[0], paths[1], "--from", "2026-04-01", "--to", "2026-05-01"), "fleet.other_accelerator_hours"),
	})
}

func TestAcceleratorsIsNotAdvisedOverRealCounts(t *testing.T) {
	const hour = "|COMPLETED|2026-01-01T00:00:00|2026-01-01T01:00:00|"
	dump := file(t, "JobID|JobName|State|Start|End|AllocTRES\n1|gpu"+hour+"gres/gpu=8\n2|cpu"+hour+"cpu=4\n")
	for _, args := range [][]string{{"--format=markdown"}, {"--job=cpu"}} {
		text := succeed(t, append([]string{"report", dump, "--price=2"}, args...)...)
		requireText(t, text, "none, by the scheduler")
		if strings.Contains(text, "--accelerators") {
			t.Errorf("it is advised for a job with no GPUs:\n%s", text)
		}
	}
	bare := file(t, "JobID|JobName|State|Start|End|AllocTRES\n2|cpu"+hour+"cpu=4\n")
	requireText(t, succeed(t, "report", bare, "--price=2"), "add sacct's AllocTRES")
	requireText(t, succeed(t, "report", dump, "--accelerators=4"), "replaces the scheduler's count")
	mixed := file(t, steady("counted", 8, 0, 3)+steady("uncounted", 0, 0, 3))
	requireText(t, succeed(t, "report", mixed, "--price=2"), "add --job NAME --accelerators N")
}

// The dumps overlap, and have requeues, jobs with no GPUs and jobs that still run.
func TestReportAndFleetAgreeOnAnyDumps(t *testing.T) {
	clock := func(minutes int) string {
		return time.Date(2026, 4, 1, 0, minutes, 0, 0, time.UTC).Format("2006-01-02T15:04:05")
	}
	rapid.Check(t, func(r *rapid.T) {
		minutes := rapid.IntRange(1, 600)
		times := rapid.SliceOfN(rapid.IntRange(600, 2000), 1, 2).Draw(r, "dumps")
		dumps := make([]string, len(times))
		for id := range rapid.IntRange(1, 4).Draw(r, "jobs") {
			submit := minutes.Draw(r, "submit") / 2
			for state := "REQUEUED"; state == "REQUEUED" && submit < 2000; {
				start := submit + minutes.Draw(r, "wait")/2
				end := start + minutes.Draw(r, "length")
				state = rapid.SampledFrom([]string{"COMPLETED", "FAILED", "TIMEOUT", "REQUEUED"}).Draw(r, "state")
				resources := []string{"gres/gpu=8", "cpu=1", "gres/gpu:a100_3g.20gb=2,gres/gpu=2", "gres/gpu=1"}[id]
				for i, now := range times {
					if row := fmt.Sprintf("%d|%s|%s|%s|", id+1, resources, clock(submit), clock(start)); end <= now {
						dumps[i] += row + clock(end) + "|" + state + "\n"
					} else if start <= now {
						dumps[i] += row + "Unknown|RUNNING\n"
					}
				}
				submit = end
			}
		}
		const header = "JobID|AllocTRES|Submit|Start|End|State\n"
		text := header + strings.Join(dumps, header)
		args := []string{"-", "--format=json"}
		if rapid.Bool().Draw(r, "windowed") {
			from := minutes.Draw(r, "from")
			args = append(args, "--from", clock(from), "--to", clock(from+minutes.Draw(r, "span")))
		}
		want, _ := parseJSON(t, chiphours(text, append([]string{"fleet"}, args...)...).stdout).at(fleetHours).(float64)
		got := parseJSON(t, chiphours(text, append([]string{"report"}, args...)...).stdout).at("fleet.total_accelerator_hours").(float64)
		if got < want-1e-4 || got > want+1e-4 {
			r.Fatalf("report %v has %v hours, and fleet %v, of\n%s", args, got, want, text)
		}
	})
}

func TestDumpsAsTheyComeGiveTheirHoursOrSayWhyNot(t *testing.T) {
	const (
		plain = "JobID|State|Start|End|AllocTRES\n"
		start = "2026-04-01T00:00:00"
		end   = "2026-04-01T02:00:00"
		later = "2026-04-01T05:00:00"
		ran   = start + "|" + end
		tres  = "cpu=8,gres/gpu=4,node=2"
	)
	for name, c := range map[string]struct {
		text    string
		hours   float64
		warning string
	}{
		"a closing bar":   {"JobID|State|Start|End|AllocTRES|\n1|FAILED|" + ran + "|" + tres + "|\n2|FAILED|" + ran + "|" + tres, 16, ""},
		"a bar in a name": {"JobID|JobName|State|Start|End|AllocTRES|\n1|a|b|FAILED|" + ran + "|" + tres + "|", 8, ""},
		"a bar in constraints": {
			"JobID|JobName|State|Start|End|AllocTRES|Constraints\n1|a|FAILED|" + ran + "|" + tres + "|a100|h100\n2|a|b|FAILED|" + ran + "|" + tres + "|", 16, "",
		},
		"bars in both": {
			"JobID|JobName|State|Start|End|AllocTRES|Constraints\n1|a|b|FAILED|" + ran + "|" + tres + "|a|b\n2|a|FAILED|" + ran + "|" + tres + "|",
			8, "which holds the separator",
		},
		"joined, with other columns": {plain + "1|FAILED|" + ran + "|" + tres + "\nAllocTRES|Start|End|JobID|State\n" + tres + "|" + ran + "|2|FAILED", 16, ""},
		"joined, each with its own time": {
			plain + "1|RUNNING|" + start + "|Unknown|" + tres + "\n2|FAILED|" + ran + "|cpu=1\n" + plain + "3|FAILED|" + end + "|" + later + "|cpu=1", 8, "",
		},
		"Elapsed for End":   {"JobID|State|Start|Elapsed|AllocTRES\n1|FAILED|" + start + "|02:00:00|" + tres + "\n2|RUNNING|" + start + "|1-00:00:00|" + tres, 104, ""},
		"Elapsed for Start": {"JobID|State|End|Elapsed|AllocTRES\n1|FAILED|" + end + "|02:00:00|" + tres, 8, ""},
		"no End":            {plain + "1|FAILED|" + ran + "|" + tres + "\n2|FAILED|" + start + "|Unknown|" + tres, 8, "1 record with no End"},
		"requeued at once": {
			plain + "1|REQUEUED|" + ran + "|" + tres + "\n1|RUNNING|" + end + "|Unknown|" + tres + "\n2|FAILED|" + end + "|" + later + "|cpu=1", 20, "",
		},
		"no State": {"JobID|Start|End|AllocTRES\n1|" + ran + "|" + tres + "\n2|" + start + "|Unknown|" + tres, 16, ""},
		"cut by -T": {
			plain + "1|RUNNING|" + ran + "|" + tres + "\n2|PENDING|" + end + "|" + end + "|", 8, "",
		},
		"cut by -T, and joined": {
			"JobID|Submit|State|Start|End|AllocTRES\n1|" + start + "|FAILED|" + ran + "|" + tres +
				"\nJobID|Submit|State|Start|End|AllocTRES\n1|" + start + "|FAILED|" + end + "|" + later + "|" + tres, 20, "",
		},
		"an expected start": {plain + "1|RUNNING|" + start + "|Unknown|" + tres + "\n2|FAILED|" + ran + "|cpu=1\n3|PENDING|" + later + "|Unknown|", 8, ""},
		"ids cut alike":     {plain + strings.Repeat("123456789_1+|FAILED|"+ran+"|"+tres+"\n", 2), 16, "cut 2 job ids"},
		"a cut step":        {"JobID|User|State|Start|End|AllocTRES\n123456789_10|u|FAILED|" + ran + "|" + tres + "\n123456789_1+||FAILED|" + ran + "|" + tres, 8, ""},
		"quoted lists": {
			"JobID,NodeList,State,Start,End,ReqTRES,AllocTRES\n" + `1,"n[1,3]",FAILED,` + start + "," + end + `,"cpu=1,gres/gpu=1","` + tres + `"` + "\n,,,,,,", 8, "",
		},
		"bare lists": {
			"JobID,State,Start,End,ReqTRES,AllocTRES\n1,FAILED," + start + "," + end + "," + tres + "," + tres + "\n2,FAILED," + start + "," + end + ",cpu=1,gres/gpu=4",
			8, "which holds the separator",
		},
		"12.0 for 12": {"JobID;User;State;Start;End;AllocTRES\n12.0;u;FAILED;" + start + ";" + end + ";" + tres + "\n1.234.567;u;FAILED;" + start + ";" + end + ";" + tres, 16, ""},
		"12 for 12.0": {
			"JobID;State;Start;End;AllocTRES\n12;FAILED;" + start + ";" + later + ";" + tres + "\n12;FAILED;" + end + ";" + later + ";" + tres, 20, "",
		},
		"a stray line": {plain + "1|FAILED|" + ran + "|" + tres + "\nTotal||||", 8, "no job id"},
	} {
		t.Run(name, func(t *testing.T) {
			dump := file(t, c.text+"\n")
			review := asJSON(t, "fleet", dump)
			review.require(t, figures{fleetHours: c.hours})
			asJSON(t, "report", dump).require(t, figures{"fleet.total_accelerator_hours": c.hours})
			if c.warning != "" {
				review.requireWarning(t, c.warning)
			} else if warnings := fmt.Sprint(review.at("warnings")); strings.Contains(warnings, dump) {
				t.Errorf("it warns: %s", warnings)
			}
		})
	}
	requireFailure(t, 1, "rounded the job id", "fleet", file(t, plain+"1.23457E+07|FAILED|"+ran+"|"+tres+"\n"))
	requireFailure(t, 1, "only jobs' steps", "fleet", file(t, plain+"12.0|FAILED|"+ran+"|"+tres+"\n"))
	requireFailure(t, 1, "lists no jobs", "fleet", file(t, plain))
	requireFailure(t, 1, "has no Start and End", "fleet", file(t, "JobID|State|Elapsed|AllocTRES\n1|FAILED|02:00:00|"+tres+"\n"))
	asJSON(t, "fleet", file(t, "JobID|State|Start|End|AllocGRES\n1|FAILED|"+ran+"|gpu:4\n")).requireWarning(t, "AllocGRES")
	cut := "JobID|Submit|State|Start\n1|2026-03-30T10:00:00|RUNNING|" + start + "\n2|2026-03-31T10:00:00|RUNNING|" + start + "\n"
	asJSON(t, "placement", file(t, cut)).requireWarning(t, "sacct -T")
}
