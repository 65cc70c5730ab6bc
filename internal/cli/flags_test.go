package cli_test

import (
	"regexp"
	"strings"
	"testing"
)

// flagLine takes a flag's help apart: its name, its kind of value, and its meaning, which ends at a semicolon or a default.
var flagLine = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+) ?(\S*)  +(.*?)(?:; .*| \(default.*)?$`)

// commandsByFlag gives, for each flag, each command that has it, and what its help says there.
func commandsByFlag(t *testing.T) map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, command := range append(commands(t), "collect slurm", "collect kubernetes") {
		for _, m := range flagLine.FindAllStringSubmatch(succeed(t, append(strings.Fields(command), "--help")...), -1) {
			if all[m[1]] == nil {
				all[m[1]] = map[string]string{}
			}
			all[m[1]][command] = m[2] + ": " + m[3]
		}
	}
	delete(all, "--help")
	return all
}

func TestAFlagMeansTheSameInEveryCommand(t *testing.T) {
	all := commandsByFlag(t)
	if len(all["--format"]) < 8 {
		t.Fatalf("the help was not understood: %v", all)
	}
	delete(all, "--format") // its choices differ
	names := map[string]string{}
	for name, helps := range all {
		meanings := map[string]bool{}
		for _, help := range helps {
			meanings[help] = true
			if other := names[help]; other != "" && other != name {
				t.Errorf("%s and %s both mean %q", name, other, help)
			}
			names[help] = name
		}
		if len(meanings) > 1 {
			t.Errorf("%s has several meanings: %q", name, helps)
		}
	}
}

func TestFlagsThatGoTogetherAreInTheSameCommands(t *testing.T) {
	all := commandsByFlag(t)
	for _, together := range [][]string{
		{"--from", "--to", "--month"},
		{"--stall-after", "--blocking-data-loading"},
		{"--step-column", "--time-column"},
		{"--server", "--label"},
		{"--kubeconfig", "--context"},
		{"--listen", "--tls-cert", "--tls-key", "--allow-unauthenticated"},
	} {
		for _, name := range together {
			for command := range all[name] {
				for _, other := range together {
					if all[other][command] == "" {
						t.Errorf("%s has %s, but not %s", command, name, other)
					}
				}
			}
		}
	}
}

func TestAFlagTakesTheSameValuesInEveryCommand(t *testing.T) {
	all := commandsByFlag(t)
	for name, values := range map[string]struct{ good, bad string }{
		"--accelerators": {"8", "-1"},
		"--capacity":     {"1024", "many"},
		"--price":        {"2.50", "2,50"},
		"--hang-after":   {"auto", "soon"},
		"--stall-after":  {"1d", "-1s"},
		"--timezone":     {"+02:00", "CEST"},
	} {
		for command := range all[name] {
			if got := chiphours("", append(strings.Fields(command), name, values.good, "--help")...); got.status != 0 {
				t.Errorf("%s refuses %s %s", command, name, values.good)
			}
			requireFailure(t, 2, name, append(strings.Fields(command), name, values.bad, "--help")...)
		}
	}
}

func TestEveryCommandPricesByTypeAndTakesAPeriodAlike(t *testing.T) {
	dump := file(t, `JobID|JobName|Start|End|State|AllocTRES
1|new|2026-03-31T22:00:00|2026-04-01T10:00:00|COMPLETED|gres/gpu:h100=2,gres/gpu=2
2|old|2026-04-02T00:00:00|2026-04-02T10:00:00|COMPLETED|gres/gpu:a100=4,gres/gpu=4
`)
	for _, period := range [][]string{{"--month", "2026-04"}, {"--from", "2026-04-01", "--to", "now"}} {
		args := append([]string{dump, "--price", "h100=3,a100=1"}, period...)
		asJSON(t, append([]string{"report"}, args...)...).require(t, figures{"fleet.total_cost": 100})
		reviewOf(t, args...).require(t, figures{"total.allocated_cost": 100})
	}
	some := asJSON(t, "report", dump, "--price", "h100=3")
	some.require(t, figures{"fleet.total_cost": nil, "jobs.0.total_cost": 72, "jobs.1.total_cost": nil})

	before := steady("before", 8, 0, 30)
	on := func(model string) string {
		return file(t, strings.ReplaceAll(before, `"accelerators"`, `"accelerator_model": "`+model+`", "accelerators"`))
	}
	compared := asJSON(t, "compare", on("NVIDIA A100"), on("NVIDIA H100"), "--price", "h100=3,a100=1.50")
	compared.require(t, figures{"comparisons.0.cost.change_percent": 100})
}
