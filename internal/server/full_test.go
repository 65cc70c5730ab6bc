package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"chiphours/internal/server"
	"chiphours/internal/server/store/sqlite"
	"chiphours/internal/testenv"
)

// onSmallDisk reports whether the temporary folder has just 48 MiB. If not, it runs the test again with one that has.
func onSmallDisk(t *testing.T) bool {
	const marker = "CHIPHOURS_TEST_SMALL_DISK"
	if os.Getenv(marker) != "" {
		return true
	}
	folder := t.TempDir()
	mounted := func(args ...string) *exec.Cmd {
		const script = `mount -t tmpfs -o size=48m tmpfs "$TMPDIR" && exec "$@"`
		command := exec.Command("unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", script, "sh"}, args...)...)
		command.Env = append(os.Environ(), marker+"=1", "TMPDIR="+folder, "GOTMPDIR="+folder)
		return command
	}
	if output, err := mounted("true").CombinedOutput(); err != nil {
		t.Skipf("cannot mount a tmpfs here: %v %s", err, output)
	}
	if output, err := mounted(os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

// bulky is a job of about 1 MB that does not compress.
func (s *site) bulky(job string) string {
	var lines strings.Builder
	for range 2500 {
		lines.WriteString(s.line(job, 30, fmt.Sprintf(`"type": "warning", "text": "%x"`, noise(400))))
	}
	return s.completed(job) + lines.String()
}

func (s *site) requireFull() {
	s.Helper()
	s.require(http.StatusServiceUnavailable, "disk is full", ingest, s.completed("late"))
	s.require(http.StatusServiceUnavailable, "disk is full", "GET /healthz", "")
	s.shows("/readyz", "ok")
	s.shows("/metrics", "chiphours_store_up 0", `job_name="0"`)
}

func (s *site) requireWell() {
	s.Helper()
	s.shows("/healthz", "ok")
	s.shows("/metrics", "chiphours_store_up 1")
	s.send(s.completed("late"))
}

func TestRetentionMakesRoomOnADiskThatTheStoreFilled(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	s := newSite(t, func(o *server.Options) {
		o.Retention = time.Hour
		o.Metrics.MaxJobs = 100
	})
	for range 3 {
		s.now = 200
		for job := 0; s.call(ingest, s.bulky(fmt.Sprint(job))).Code == http.StatusOK; {
			job++
		}
		s.requireFull()
		s.now = 7200
		s.server.Upkeep(t.Context())
		s.shows("/api/v1/jobs", `"jobs":[]`)
		s.requireWell()
	}
}

func TestJobsAreDeletedOnADiskThatSomethingElseFilled(t *testing.T) {
	if !onSmallDisk(t) {
		return
	}
	s := newSite(t)
	s.now = 200
	for _, job := range []string{"0", "1", "2"} {
		s.send(s.bulky(job))
	}
	hog, err := os.Create(filepath.Join(t.TempDir(), "hog"))
	testenv.Must(t, err)
	fill := func() {
		if _, err := hog.Write(make([]byte, 48<<20)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
	}
	for _, job := range []string{"1", "2"} {
		fill()
		s.requireFull()
		s.requireStatus(http.StatusNoContent, "DELETE /api/v1/jobs/"+job, "", asAdmin)
	}
	testenv.Must(t, hog.Truncate(0))
	s.requireWell()

	// It starts on a full disk, too.
	testenv.Must(t, s.store.Close())
	fill()
	s.store, err = sqlite.Open(t.Context(), s.folder)
	testenv.Must(t, err)
	s.restart()
	s.requireFull()
	s.requireStatus(http.StatusNoContent, "DELETE /api/v1/jobs/0", "", asAdmin)
}
