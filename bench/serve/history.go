package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"chiphours/bench/must"
)

const (
	stepsInJob  = 100
	jobsInBatch = 1000
)

// month holds the start and the end of every job.
var month = time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)

// A finishedJob has a scheduler's record and a log. One in ten fails.
type finishedJob struct {
	number, user, accelerators int
	start, stepTime            float64
	cause                      string
}

func newFinishedJob(number, count int) finishedJob {
	random := rand.New(rand.NewPCG(2, uint64(number)))
	j := finishedJob{
		number: 1_000_000 + number, user: random.IntN(400), accelerators: 1 << random.IntN(5),
		start: float64(month.Unix() + int64(number)*29*24*3600/int64(count)), stepTime: float64(1 + random.IntN(10)),
	}
	if random.IntN(10) == 0 {
		j.cause = `,"cause":"error"`
	}
	return j
}

const setUpSeconds = 30

func (j finishedJob) seconds() float64 { return setUpSeconds + stepsInJob*j.stepTime }

func (j finishedJob) record(lines []byte) []byte {
	const text = `{"chiphours":1,"type":"segment","segment":"r%[1]d","job":"train","quality":"scheduler","format":"sacct",` +
		`"cluster":"east","allocations":["%[1]d"],"file":"sacct.txt",` +
		`"record":{"account":"account-%[2]d","user":"user-%[3]d","partition":"gpu","nodes":"node%04[4]d"}}
{"chiphours":1,"segment":"r%[1]d","time":%[5]f,"type":"job_start","origin":"scheduler","allocation":"%[1]d","accelerators":%[6]d}
{"chiphours":1,"segment":"r%[1]d","time":%[7]f,"type":"job_end","origin":"scheduler","allocation":"%[1]d"%[8]s}
`
	return fmt.Appendf(lines, text, j.number, j.user%40, j.user, j.number%1000, j.start, j.accelerators, j.start+j.seconds(), j.cause)
}

func (j finishedJob) log(lines []byte) []byte {
	const text = `{"chiphours":1,"type":"segment","segment":"l%[1]d","allocations":["%[1]d"],"file":"slurm-%[1]d.out",` +
		`"path":"/home/user-%[2]d/slurm-%[1]d.out"}` + "\n"
	lines = fmt.Appendf(lines, text, j.number, j.user)
	for step := range stepsInJob {
		at := int64(j.start + setUpSeconds + float64(step)*j.stepTime)
		lines = fmt.Appendf(lines, `{"chiphours":1,"segment":"l%d","time":%d,"type":"step_start","step":%d}`+"\n", j.number, at, step)
	}
	return lines
}

// fill returns the accelerator-hours of all the jobs. It sends none unless asked to.
func (s *server) fill(count int, sends bool) (hours float64) {
	var batch []byte
	for number := range count {
		j := newFinishedJob(number, count)
		hours += j.seconds() * float64(j.accelerators) / 3600
		if !sends {
			continue
		}
		batch = j.log(j.record(batch))
		if (number+1)%jobsInBatch == 0 || number+1 == count {
			s.call(http.MethodPost, "/api/v1/events", batch)
			batch = batch[:0]
		}
	}
	return hours
}

// timed gives the server's CPU time too, which says more on a busy machine.
func (s *server) timed(path string) (answer []byte, times string) {
	before := s.cpu()
	answer, took := s.call(http.MethodGet, path, nil)
	return answer, fmt.Sprintf("%s (%s of CPU)", took.Round(time.Millisecond), s.cpu()-before)
}

func (s *server) review(count int, hours float64) (times string) {
	answer, times := s.timed("/api/v1/fleet?by=account&month=" + month.Format("2006-01"))
	var review struct {
		Total struct {
			Jobs      int
			Allocated float64 `json:"allocated_accelerator_hours"`
			Logged    float64 `json:"logged_accelerator_hours"`
		}
	}
	must.Succeed(json.Unmarshal(answer, &review))
	if got := review.Total; got.Jobs != count || math.Abs(got.Allocated-hours) > 0.01 || math.Abs(got.Logged-hours) > 0.01 {
		log.Fatalf("the review has %+v, want %d jobs and %f hours", got, count, hours)
	}
	return times
}

// history measures a server that holds so many finished jobs. It fills the store, unless an earlier run has.
func history(count int, storeFlags ...string) {
	s := startOn(storeFlags...)
	listed, _ := s.call(http.MethodGet, "/api/v1/jobs?limit=1", nil)
	isEmpty := bytes.Contains(listed, []byte(`"jobs":[]`))
	hours := s.fill(count, isEmpty)
	cpu := s.cpu()
	if memory, _ := s.stop(); isEmpty {
		row(fmt.Sprintf("Taking %d finished jobs of %d steps", count, stepsInJob), "%s of CPU, at a peak of %.0f MiB", cpu, memory/(1<<20))
	}
	// A server settles what is left when it starts.
	for idle := false; !idle; {
		if s.ProcessState != nil {
			s = startOn(storeFlags...)
		}
		cpu = s.cpu()
		time.Sleep(2 * time.Second)
		idle = s.cpu()-cpu < 20*time.Millisecond
	}
	s.stop()

	began := time.Now()
	s = startOn(storeFlags...)
	s.call(http.MethodGet, "/api/v1/jobs/id-1", nil)
	row("Starting, until it answers for a job", "%s (%s of CPU)", time.Since(began).Round(time.Millisecond), s.cpu())
	first := s.review(count, hours)
	s.review(count, hours)
	row("A month by account", "%s; the first %s", s.review(count, hours), first)
	for _, path := range []string{"/api/v1/jobs?after=train-15", "/metrics", "/"} {
		_, times := s.timed(path)
		row("`"+path+"`", "%s", times)
	}
	late := newFinishedJob(count/2, count)
	s.call(http.MethodPost, "/api/v1/events", bytes.ReplaceAll(late.record(nil), []byte(`"segment":"r`), []byte(`"segment":"again`)))
	row("The month, after a late record", "%s", s.review(count, hours))
	memory, _ := s.stop()
	row("Memory at its peak", "%.0f MiB", memory/(1<<20))
}
