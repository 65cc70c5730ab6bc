package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"chiphours/internal/logs/format/sacct"
	"chiphours/internal/testenv"
)

// Job 2 waits over the end of March. Two clusters have a job 1, submitted in the same second.
const sacctGroups = `Cluster|JobID|User|Account|Partition|QOS|Submit|Eligible|Start|End|State|ReqTRES|AllocTRES
a|1|u1|speech|gpu|high|2026-03-30T10:00:00|2026-03-30T10:00:00|2026-03-30T10:05:00|2026-03-30T11:00:00|COMPLETED|gres/gpu=8|gres/gpu:h100=8,gres/gpu=8
b|1|u2|vision|gpu|low|2026-03-30T10:00:00|2026-03-30T10:00:00|2026-03-30T10:20:00|2026-03-30T11:00:00|COMPLETED|gres/gpu=1|gres/gpu:a100=1,gres/gpu=1
a|2|u1|speech|gpu|low|2026-03-31T23:00:00|2026-03-31T23:00:00|2026-04-01T01:30:00|2026-04-01T02:00:00|FAILED|gres/gpu=8|gres/gpu:h100=8,gres/gpu=8
a|3|u3|vision|gpu|low|2026-04-01T01:00:00|2026-04-01T01:00:00|Unknown|Unknown|PENDING|gres/gpu:h100=2,gres/gpu=2|
`

func TestWaitsAreInThePeriodInWhichTheyEnded(t *testing.T) {
	log := file(t, sacctGroups)
	asJSON(t, "placement", log, "--month", "2026-03").require(t, figures{
		"to": "2026-04-01T00:00:00Z", "groups.0.count": 2, "groups.0.waiting": 1, "groups.0.oldest_waiting_ms": 36e5,
		"groups.0.as_of": "2026-04-01T00:00:00Z",
	})
	asJSON(t, "placement", log, "--from", "2026-04-01").require(t, figures{
		"groups.0.count": 1, "groups.0.p50_ms": 9e6, "groups.0.waiting": 1, "groups.0.as_of": "2026-04-01T02:00:00Z",
	})
	asJSON(t, "placement", log, "--by", "day").require(t, figures{
		"groups.0.group": "2026-03-30", "groups.0.count": 2, "groups.0.waiting": 0,
		"groups.1.group": "2026-03-31", "groups.1.count": 0, "groups.1.waiting": 1,
		"groups.2.key.day": "2026-04-01", "groups.2.count": 1, "groups.2.waiting": 1,
	})
	requireText(t, succeed(t, "placement", log, "--month", "2026-04"), "2h 30m", "≤ 6h", "the oldest for 1h 00m.")
	requireText(t, succeed(t, "placement", log, "--month", "2026-01"), "No waits are known in this period")
	asJSON(t, "placement", file(t, schedulerScrape), "--month", "2026-01").requireWarning(t, "in no period")
}

func TestPlacementTakesTheFleetsGroups(t *testing.T) {
	log := file(t, sacctGroups)
	server := newServer(t).start()
	succeed(t, "push", log, "--server", server.url)
	for by, want := range map[string]figures{
		"cluster":          {"groups.0.count": 2, "groups.1.key.cluster": "b", "groups.1.p50_ms": 12e5},
		"user":             {"groups.0.count": 2, "groups.2.group": "u3", "groups.2.waiting": 1},
		"qos":              {"groups.0.group": "high", "groups.1.count": 2},
		"type":             {"groups.0.group": "job", "groups.0.count": 3},
		"accelerator_type": {"groups.1.group": "h100", "groups.1.count": 2, "groups.1.waiting": 1},
		"account,month":    {"groups.1.group": "speech, 2026-04", "groups.1.key.month": "2026-04", "groups.1.count": 1},
		"week,size":        {"groups.2.key.week": "2026-03-30", "groups.2.key.size": "5-8", "groups.2.count": 2},
	} {
		asJSON(t, "placement", log, "--by", by).require(t, want)
		parseJSON(t, server.get("/api/v1/placement?by="+by)).require(t, want)
	}
	parseJSON(t, server.get("/api/v1/placement?month=2026-04")).require(t, figures{"groups.0.count": 1})
	parseJSON(t, server.get("/api/v1/placement?month=2026-03&timezone=-03:00")).require(t, figures{"groups.0.count": 3})
	requireText(t, succeed(t, "placement", log, "--by", "account,qos", "--format=csv"), ",account,qos", ",speech,high")
	requireFailure(t, 2, `"team" is not one of`, "placement", log, "--by", "team")
	requireFailure(t, 2, "only one of day, week and month", "placement", log, "--by", "day,week")
}

func TestAPendingArrayIsOneLineAndLosesTheTasksThatStart(t *testing.T) {
	const header = "JobID|Submit|Eligible|Start|End|State\n"
	const ready = "|1767225600|1767225600|"
	earlier := file(t, header+"7_[1-3999999]"+ready+"Unknown|Unknown|PENDING\n")
	later := file(t, header+"7_1"+ready+"1767225660|Unknown|RUNNING\n7_[2-9:2]"+ready+"None|1767225700|CANCELLED by 5\n")
	want := figures{"groups.0.count": 1, "groups.0.abandoned": 4, "groups.0.waiting": 3_999_994}
	asJSON(t, "placement", earlier, later).require(t, want)

	server := newServer(t).start()
	for _, dump := range []string{later, earlier} {
		succeed(t, "push", dump, "--server", server.url, "--no-ledger")
	}
	parseJSON(t, server.get("/api/v1/placement")).require(t, want)
	if lines := strings.Count(server.get("/api/v1/readings"), "\n"); lines != 3 {
		t.Errorf("the server holds %d lines, want 3", lines)
	}
	beyond := file(t, header+"7_[1-99999999]"+ready+"Unknown|Unknown|PENDING\n")
	asJSON(t, "placement", beyond).requireWarning(t, "none that Slurm makes")
}

func TestThereIsOneSacctCommand(t *testing.T) {
	texts := manual(t)
	for _, script := range testenv.Glob(t, "deploy/*.sbatch") {
		text, err := os.ReadFile(script)
		testenv.Must(t, err)
		texts[script] = string(text)
	}
	selection := regexp.MustCompile(` (-a|-j \S+|--name \S+|-S \S+|-E \S+)`)
	want := selection.ReplaceAllString(sacct.Command, "")
	count := 0
	for page, text := range texts {
		text = regexp.MustCompile(`\\\n[# ]*`).ReplaceAllString(text, "")
		for _, command := range regexp.MustCompile(`(?:\w+=\w+ )*sacct -.* -o [\w,]+`).FindAllString(text, -1) {
			count++
			if selection.ReplaceAllString(command, "") != want {
				t.Errorf("%s has another: %s", page, command)
			}
		}
	}
	if count < 3 {
		t.Errorf("only %d were found", count)
	}
}
