package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

func reviewOf(t *testing.T, args ...string) (review job) {
	t.Helper()
	testenv.Must(t, json.Unmarshal([]byte(succeed(t, append([]string{"fleet", "--format", "json"}, args...)...)), &review))
	return review
}

func TestLogsExplainAFleetsHoursAndDoNotChangeThem(t *testing.T) {
	t.Parallel()
	tried := 0
	for seed := range uint64(40) {
		cluster := simulate.NewCluster(seed)
		if strings.Count(cluster.Files[simulate.SacctFile], "\n") < 2 {
			continue
		}
		tried++
		dir := t.TempDir()
		testenv.Must(t, cluster.Write(dir))
		alone := reviewOf(t, filepath.Join(dir, simulate.SacctFile))
		period := []string{"--from", alone["from"].(string), "--to", alone["to"].(string)}
		var logged, productive, effective float64
		for _, j := range reportJobs(t, dir) {
			if sources, _ := json.Marshal(j["sources"]); strings.Contains(string(sources), `"sacct"`) && j["goodput_percent"] != nil {
				logged += j["total_accelerator_hours"].(float64)
				productive += j.at("accelerator_hours.productive").(float64)
				effective += j["effective_accelerator_hours"].(float64)
			}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			reviewOf(t, append(period, dir)...).require(t, figures{
				"total.allocated_accelerator_hours": alone.at("total.allocated_accelerator_hours"), "total.logged_accelerator_hours": logged,
				"total.productive_accelerator_hours": productive, "total.effective_accelerator_hours": effective,
			})
		})
	}
	if tried < 10 {
		t.Errorf("only %d clusters have records", tried)
	}
}

func TestAFleetsPeriodAgreesWithAReportsWindow(t *testing.T) {
	t.Parallel()
	const month = "examples/cluster-month"
	window := []string{month, "--from", "2026-04-03T10:15:00Z", "--to", "2026-04-21T03:30:00Z"}
	var productive, saving float64
	for _, j := range reportJobs(t, window...) {
		productive += j.at("accelerator_hours.productive").(float64)
		saving += j.at("accelerator_hours.checkpoint_save").(float64)
	}
	if saving == 0 {
		t.Fatal("the window has no saves")
	}
	reviewOf(t, window...).require(t, figures{
		"total.productive_accelerator_hours": productive, "total.lost_accelerator_hours.checkpoint_save": saving,
	})
}

const twoTypes = `JobID|Account|Submit|Start|End|State|AllocTRES|JobName
1|=cmd|2026-04-01T00:00:00|2026-04-01T00:00:00|2026-04-01T10:00:00|COMPLETED|gres/gpu:nvidia_h100=2,gres/gpu=2|<b>x
2|b|2026-04-01T00:00:00|2026-04-01T00:00:00|2026-04-01T10:00:00|FAILED|gres/gpu:a100=1,gres/gpu=1|<b>y
`

func TestAFleetIsPricedByType(t *testing.T) {
	path := file(t, twoTypes)
	reviewOf(t, path, "--price", "h100=3,a100=1").require(t, figures{"total.allocated_cost": 70, "failed_jobs.0.lost_cost": 10})
	reviewOf(t, path, "--price", "2,h100=3").require(t, figures{"total.allocated_cost": 80})
	some := reviewOf(t, path, "--price", "h100=3", "--price", "a10=9")
	some.require(t, figures{"total.allocated_cost": 60, "total.unpriced_accelerator_hours": 10})
	some.requireWarning(t, "no price")
	requireFailure(t, 2, "decimals with a point", "fleet", path, "--price", "2,50")
	requireFailure(t, 2, "decimals with a point", "fleet", path, "--price", "h100=2,50")
}

func TestAFleetSaysWhatItDoesNotKnow(t *testing.T) {
	over := reviewOf(t, file(t, twoTypes), "--capacity", "2")
	over.require(t, figures{"total.idle_accelerator_hours": nil, "total.goodput_percent": nil, "total.logged_percent": 0, "previous": nil})
	over.requireWarning(t, "than the capacity")
	uncounted := reviewOf(t, file(t, strings.ReplaceAll(twoTypes, "gres/gpu", "mem")))
	uncounted.require(t, figures{"total.allocated_accelerator_hours": nil, "total.uncounted_jobs": 2})
	uncounted.requireWarning(t, "AccountingStorageTRES")
}

func TestAFleetsNamesStayText(t *testing.T) {
	path := file(t, twoTypes)
	if table := succeed(t, "fleet", path, "--by", "account", "--format", "csv"); !strings.Contains(table, "\n'=cmd,") {
		t.Errorf("a spreadsheet would run this:\n%s", table)
	}
	if page := succeed(t, "fleet", path, "--format", "html"); strings.Contains(page, "<b>y") || !strings.Contains(page, "&lt;b&gt;y") {
		t.Error("the page does not show a name as text")
	}
}

func TestAFleetIsNotComparedWithAPartOfThePeriodBefore(t *testing.T) {
	withJobOn := func(day string) job {
		earlier := strings.ReplaceAll("3|b|DAYT00:00:00|DAYT00:00:00|DAYT05:00:00|COMPLETED|gres/gpu=1|z\n", "DAY", day)
		return reviewOf(t, file(t, twoTypes+earlier), "--month", "2026-04", "--by", "account")
	}
	withJobOn("2026-03-02").require(t, figures{"total.allocated_accelerator_hours": 30, "previous.allocated_accelerator_hours": 5})
	partial := withJobOn("2026-03-31")
	partial.require(t, figures{"total.allocated_accelerator_hours": 30, "previous": nil, "groups.1.previous": nil})
	partial.requireWarning(t, "that needs them from 2026-03-01")
}

func TestLogsWithNoTimesBesideRecordsAreNamed(t *testing.T) {
	var steps strings.Builder
	for step := 1; step <= 20; step++ {
		fmt.Fprintf(&steps, "step %d loss %.3f\n", step, 1/float64(step))
	}
	for _, records := range []string{twoTypes, read(t, "examples/kubernetes/objects.yaml")} {
		saved := folder(t, map[string]string{"records.txt": records, "a.log": steps.String(), "b.log": steps.String() + "done\n"})
		reviewOf(t, saved).requireWarning(t, "the steps in 2 files")
		if r := chiphours("", "report", saved); !strings.Contains(r.stderr, "a.log, have no times") {
			t.Errorf("report does not name the log: %s", r.stderr)
		}
	}
}

func TestAFleetIsNotWrittenAsTextUnderASpreadsheetsName(t *testing.T) {
	requireFailure(t, 1, "spreadsheets open a .csv", "fleet", file(t, twoTypes), "-o", filepath.Join(t.TempDir(), "april.XLSX"))
}
