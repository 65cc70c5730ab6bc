// Command serve measures a chiphours server on simulated jobs, and prints a table
// for docs/performance.md. It shares the machine with the server.
//
// Usage: serve CHIPHOURS_BINARY WORK_FOLDER [FINISHED_JOBS [POSTGRESQL_URL]]
//
// With a number of finished jobs, it measures only a server that holds those.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"chiphours/bench/must"
)

type server struct {
	*exec.Cmd
	url, folder string
}

func start() *server {
	folder := filepath.Join(os.Args[2], "store")
	must.Succeed(os.RemoveAll(folder))
	s := startOn("--data", folder)
	s.folder = folder
	return s
}

func startOn(storeFlags ...string) *server {
	s := &server{Cmd: exec.Command(os.Args[1], append([]string{"serve", "--listen", "127.0.0.1:0"}, storeFlags...)...)}
	output := bufio.NewReader(must.Get(s.StderrPipe()))
	must.Succeed(s.Start())
	_, s.url, _ = strings.Cut(strings.TrimSpace(must.Get(output.ReadString('\n'))), "url=")
	go io.Copy(os.Stderr, output) //nolint:errcheck // it ends with the server
	return s
}

// cpu is the time that the server has used so far.
func (s *server) cpu() time.Duration {
	const userField, tick = 13, 10 * time.Millisecond
	fields := strings.Fields(string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.Process.Pid)))))
	return time.Duration(must.Get(strconv.Atoi(fields[userField]))+must.Get(strconv.Atoi(fields[userField+1]))) * tick
}

// stop returns the server's peak memory and the size of its store, in bytes.
func (s *server) stop() (memory, disk float64) {
	// The usage that Wait gives would start from this program's own size.
	status := string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))))
	_, peak, _ := strings.Cut(status, "VmHWM:")
	must.Get(fmt.Sscan(peak, &memory))
	must.Succeed(s.Process.Signal(syscall.SIGTERM))
	must.Succeed(s.Wait())
	entries, _ := os.ReadDir(s.folder) // it may have none
	for _, entry := range entries {
		if entry.Name() != "chiphours.reserve" { // its size is fixed
			disk += float64(must.Get(entry.Info()).Size())
		}
	}
	return memory * 1024, disk
}

var client = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}

func (s *server) call(method, path string, body []byte) (answer []byte, took time.Duration) {
	began := time.Now()
	response := must.Get(client.Do(must.Get(http.NewRequest(method, s.url+path, bytes.NewReader(body)))))
	answer = must.Get(io.ReadAll(response.Body))
	must.Succeed(response.Body.Close())
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", path, answer)
	}
	return answer, time.Since(began)
}

// job makes steps of 1.9 to 2.1 s, timed to the microsecond.
type job struct {
	name   string
	step   int
	time   float64
	jitter *rand.Rand
}

// newJobs start so that they get to the given step just before now.
func newJobs(count, steps int) (jobs []*job) {
	for i := range count {
		jobs = append(jobs, &job{name: fmt.Sprint("job-", i), time: float64(time.Now().Unix()) - 2*float64(steps) - 600, jitter: rand.New(rand.NewPCG(1, uint64(i)))})
	}
	return jobs
}

func (j *job) batch(size int) (lines []byte) {
	for range size {
		lines = fmt.Appendf(lines, `{"chiphours":1,"job":%q,"time":%.6f,"type":"step_start","step":%d}`+"\n", j.name, j.time, j.step)
		j.step, j.time = j.step+1, j.time+1.9+0.2*j.jitter.Float64()
	}
	return lines
}

// ingest has every job send its batches one after another, and returns the events acknowledged each second.
func (s *server) ingest(jobs []*job, steps, size int) float64 {
	batches := make([][][]byte, len(jobs))
	for i, j := range jobs {
		for range steps / size {
			batches[i] = append(batches[i], j.batch(size))
		}
	}
	var sending sync.WaitGroup
	began := time.Now()
	for _, own := range batches {
		sending.Go(func() {
			for _, batch := range own {
				s.call(http.MethodPost, "/api/v1/events", batch)
			}
		})
	}
	sending.Wait()
	return float64(len(jobs)*steps) / time.Since(began).Seconds()
}

func median(repeats int, measure func() time.Duration) time.Duration {
	var times []time.Duration
	for range repeats {
		times = append(times, measure())
	}
	slices.Sort(times)
	return times[repeats/2].Round(time.Millisecond)
}

func row(what, format string, args ...any) {
	fmt.Printf("| %s | %s |\n", what, fmt.Sprintf(format, args...))
}

func main() {
	fmt.Println("| Server | Measured |\n|---|---|")
	switch len(os.Args) {
	case 4:
		history(must.Get(strconv.Atoi(os.Args[3])), "--data", filepath.Join(os.Args[2], "history-"+os.Args[3]))
		return
	case 5:
		history(must.Get(strconv.Atoi(os.Args[3])), "--store", os.Args[4])
		return
	}
	for _, load := range []struct{ jobs, steps, size int }{{8, 500_000, 500}, {1000, 2000, 10}} {
		s := start()
		rate := s.ingest(newJobs(load.jobs, load.steps), load.steps, load.size)
		_, disk := s.stop()
		row(fmt.Sprintf("%d jobs, batches of %d", load.jobs, load.size), "%.0f events/s, %.1f bytes on disk for each", rate, disk/float64(load.jobs*load.steps))
	}

	s := start()
	long := newJobs(1, 1_000_000)
	s.ingest(long, 1_000_000, 5000)
	_, cold := s.call(http.MethodGet, "/api/v1/jobs/job-0", nil)
	warm := median(21, func() time.Duration {
		s.ingest(long, 1, 1)
		answer, took := s.call(http.MethodGet, "/api/v1/jobs/job-0", nil)
		if !bytes.Contains(answer, fmt.Appendf(nil, `"last_step":%d,`, long[0].step-1)) {
			log.Fatal("the answer lacks the new step")
		}
		return took
	})
	s.stop()
	row("A job of 1M steps, after a new step", "%s (%s when first loaded)", warm, cold.Round(time.Millisecond))

	s, fleet := start(), newJobs(1000, 10_000)
	for some := range slices.Chunk(fleet, 50) {
		s.ingest(some, 10_000, 500)
	}
	_, cold = s.call(http.MethodGet, "/metrics", nil)
	warm = median(9, func() time.Duration {
		s.ingest(fleet, 5, 5)
		answer, took := s.call(http.MethodGet, "/metrics", nil)
		if bytes.Count(answer, []byte(`state="unfinished"`)) != len(fleet) {
			log.Fatal("the scrape lacks some jobs")
		}
		return took
	})
	memory, _ := s.stop()
	row("/metrics of 1,000 live jobs of 10,000 steps, each with new steps", "%s (%s when first loaded), at a peak of %.0f MiB", warm, cold.Round(time.Millisecond), memory/(1<<20))
}
