package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"chiphours/internal/simulate"
	"chiphours/internal/testenv"
)

// standInSlurm has commands that print the dumps beside them, whatever period is asked for.
var standInSlurm = map[string]string{
	"sacct":    `[ "$1" = --helpformat ] || cat "${0%/*}/sacct.txt"`,
	"sacctmgr": `if [ "$3" = tres ]; then echo 'gres|gpu'; else cat "${0%/*}/events.txt"; fi`,
	"scontrol": `echo 'No jobs in the system'`,
}

func TestTheSlurmCollectorGivesAServerTheFiguresOfTheFiles(t *testing.T) {
	t.Parallel()
	h := simulate.Slurm{Name: "east", Nodes: 12, Days: 4, LargestJob: 4, FailureRate: 0.2}.Run()
	dump := simulate.Dump{From: simulate.Start, To: h.End()}
	dir := folder(t, map[string]string{"sacct.txt": dump.Sacct(h), "events.txt": dump.Events(h)})
	want := reviewOf(t, append(between(onDay(0), onDay(3)), dir, "--by", "account")...)
	want.require(t, figures{"total.down_accelerator_hours": about{h.DownHours(onDay(0), onDay(3)), 0.01}})
	for name, script := range standInSlurm {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700))
	}

	server := newServer(t).start()
	period := between(onDay(0), onDay(3))
	for range 2 {
		command := program(t, "collect", "slurm", "--once", "--since", "1h", "--state", t.TempDir(), "--server", server.url)
		command.Env = append(command.Env, "PATH="+dir+":"+os.Getenv("PATH"))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		var got job
		testenv.Must(t, json.Unmarshal([]byte(server.get("/api/v1/fleet?by=account&from="+period[1]+"&to="+period[3])), &got))
		for _, field := range []string{"total", "groups", "trend", "failures", "nodes"} {
			if !reflect.DeepEqual(got[field], want[field]) {
				t.Errorf("the server's %s is\n%v\nand the files'\n%v", field, got[field], want[field])
			}
		}
		if !reflect.DeepEqual([]any{got["warnings"], want["warnings"]}, []any{[]any{}, []any{}}) {
			t.Errorf("the warnings are %#v and %#v, want empty lists", got["warnings"], want["warnings"])
		}
	}
}

func TestTheSlurmCollectorFillsAServerThatHasLostItsStore(t *testing.T) {
	t.Parallel()
	h := simulate.Slurm{Name: "east", Nodes: 4, Days: 1, LargestJob: 2}.Run()
	dump := simulate.Dump{From: simulate.Start, To: h.End()}
	dir := folder(t, map[string]string{"sacct.txt": dump.Sacct(h), "events.txt": dump.Events(h)})
	for name, script := range standInSlurm {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho \"$@\" >> \"$0.asked\"\n"+script), 0o700))
	}
	state := t.TempDir()
	reachesBack := func(server *liveServer) bool {
		testenv.Must(t, os.WriteFile(filepath.Join(dir, "sacct.asked"), nil, 0o600))
		command := program(t, "collect", "slurm", "--once", "--since", "100h", "--every", "1ms", "--state", state, "--server", server.url)
		command.Env = append(command.Env, "PATH="+dir+":"+os.Getenv("PATH"))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		asked, err := os.ReadFile(filepath.Join(dir, "sacct.asked"))
		testenv.Must(t, err)
		starts := regexp.MustCompile(`-S \S+`).FindAllString(string(asked), -1)
		return slices.Min(starts) < time.Now().UTC().Add(-99*time.Hour).Format("-S 2006-01-02T15:04:05")
	}
	server := newServer(t).start()
	got := []bool{reachesBack(server), reachesBack(server), reachesBack(newServer(t).start())}
	if !slices.Equal(got, []bool{true, false, true}) {
		t.Errorf("at first, again and with a new store, it asked for all of --since: %v", got)
	}
}
