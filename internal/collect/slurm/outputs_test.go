package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"chiphours/internal/testenv"
)

func TestTheJobsThatHoldAcceleratorsAreFound(t *testing.T) {
	record := func(id int, state, resources, output string) string {
		return fmt.Sprintf("JobId=%d JobName=a StdOut=/etc/passwd\n   UserId=kim(1004) GroupId=ml(9)\n   JobState=%s Reason=None\n"+
			"   StartTime=1777000000 EndTime=1777003600 Deadline=N/A\n   %s\n   StdErr=/w/%[1]d.err\n   StdIn=/dev/null\n   StdOut=%[4]s\n\n",
			id, state, resources, output)
	}
	jobs := parseJobs(record(1, "RUNNING", "TRES=cpu=2,gres/gpu=8", "/w/my run.out") +
		record(2, "RUNNING", "TRES=cpu=2,node=1", "/w/cpu.out") +
		record(3, "PENDING", "TresPerNode=gres:gpu:8", "/w/waiting.out") +
		record(4, "TIMEOUT", "AllocTRES=cpu=2,gres/gpu:h100=8", "/dev/null"))
	const want = "[{1 1004 2026-04-24T03:06:40Z [/w/1.err /w/my run.out] false} {4 1004 2026-04-24T03:06:40Z [/w/4.err] true}]"
	if got := fmt.Sprint(jobs); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	byNode := parseJobs(record(5, "RUNNING", "TRES=gres/gpu=8\n   BatchHost=gpu-07.site", "/w/%N-5-%3t-%n.out"))
	if got := byNode[0].Paths[1]; got != "/w/gpu-07-5-000-0.out" {
		t.Errorf("got %s", got)
	}
	if jobs := parseJobs("No jobs in the system\n"); len(jobs) > 0 {
		t.Errorf("got %v from none", jobs)
	}
}

func TestOnlyTheOwnersPlainFilesAreRead(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "slurm-1.out")
	testenv.Must(t, os.WriteFile(path, nil, 0o600))
	own := uint32(os.Getuid())
	testenv.Must(t, checkFile(path, own))
	if checkFile(path, own+1) == nil || checkFile(folder, own) == nil {
		t.Error("another user's file, or a folder, would be read")
	}
}
