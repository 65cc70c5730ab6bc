package simulate

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Cluster is the logs that some teams left over a day, and the truth about them.
type Cluster struct {
	// Files holds each file's text by its path.
	Files map[string]string
	Jobs  []Truth
}

// Truth is one job.
type Truth struct {
	// Files are its logs, in order. They leave out the cluster's sacct dump, and the files that are empty.
	Files       []string
	Disruptions int
	// Steps is the last step that it reached.
	Steps int
}

// SacctFile is the path of a cluster's dump, if it has one.
const SacctFile = "sacct.txt"

// Write puts the files under a folder.
func (c Cluster) Write(folder string) error { return c.Grow(folder, 1) }

// Grow appends to each file under a folder until it holds a share of its bytes.
func (c Cluster) Grow(folder string, share float64) error {
	for name, text := range c.Files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		written, err := file.Seek(0, io.SeekEnd)
		if until := int64(share * float64(len(text))); err == nil && until > written {
			_, err = file.WriteString(text[written:until])
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

type generator struct {
	*rand.Rand
	Cluster
	// zone is that of every clock in the cluster.
	zone         *time.Location
	nextID, runs int
	records      []string
}

// NewCluster returns the same cluster for the same seed. It has sweeps, requeues, chains of Slurm
// jobs, jobs that read another's checkpoints, many ranks, and steps that take from 50 ms to 10 minutes.
func NewCluster(seed uint64) Cluster {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), Cluster: Cluster{Files: map[string]string{}}, nextID: 41000}
	g.zone = time.FixedZone("", 3600*(g.IntN(13)-6))
	kinds := []func(folder string){g.sweep, g.requeued, g.chain, g.ranks, g.retry, g.rotated}
	for range 2 + g.IntN(4) {
		kinds[g.IntN(len(kinds))](fmt.Sprintf("team-%d/", g.IntN(3)))
	}
	if len(g.records) > 0 && g.IntN(2) == 0 {
		g.Files[SacctFile] = "JobID|JobName|Submit|Start|End|State|AllocTRES\n" + strings.Join(g.records, "")
	}
	return g.Cluster
}

func (g *generator) oneOf(names ...string) Framework { return Frameworks[names[g.IntN(len(names))]] }

func (g *generator) anyFramework() Framework {
	return g.oneOf(slices.Sorted(maps.Keys(Frameworks))...)
}

func (g *generator) printer() Printer {
	g.runs++
	return Printer{Zone: g.zone, Run: fmt.Sprint("run-", g.runs)}
}

// job dies so many times, each after a save that it had not made before.
func (g *generator) job(kills int) Job {
	const quickest, slowest = 50 * time.Millisecond, 10 * time.Minute
	stepTime := time.Duration(float64(quickest) * math.Pow(float64(slowest/quickest), g.Float64()))
	j := Job{
		Start:    Start.Add(time.Duration(g.IntN(24*3600)) * time.Second),
		StepTime: stepTime.Round(10 * time.Millisecond), Gap: time.Duration(1+g.IntN(180)) * time.Minute,
		SaveEvery: 10 * (1 + g.IntN(3)),
	}
	j.Total = j.SaveEvery * (kills + 2)
	reasons := []string{"TIME LIMIT", "PREEMPTION", "NODE FAILURE"}
	for i := range kills {
		last := j.SaveEvery*(i+1) + g.IntN(j.SaveEvery)
		j.Attempts = append(j.Attempts, Attempt{last, time.Duration(1+g.IntN(600)) * time.Second, reasons[g.IntN(len(reasons))]})
	}
	j.Attempts = append(j.Attempts, Attempt{Last: j.Total})
	return j
}

func (g *generator) add(j Job, files map[string]string) {
	truth := Truth{Disruptions: len(j.Attempts) - 1, Steps: j.Attempts[len(j.Attempts)-1].Last}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if g.Files[name] = files[name]; files[name] != "" {
			truth.Files = append(truth.Files, name)
		}
	}
	g.Jobs = append(g.Jobs, truth)
}

// allocate returns a new Slurm id, and records an allocation under it for each attempt. Every team calls its job train.
func (g *generator) allocate(attempts ...[]Moment) int {
	g.nextID += 1 + g.IntN(50)
	const layout = "2006-01-02T15:04:05"
	submitted := attempts[0][0].At.Add(-time.Minute)
	for i, moments := range attempts {
		start := moments[0].At.Add(-5 * time.Second)
		end := moments[len(moments)-1].At.Add(2 * time.Second)
		state := map[string]string{"": "COMPLETED", "TIME LIMIT": "TIMEOUT", "PREEMPTION": "PREEMPTED", "NODE FAILURE": "NODE_FAIL"}[moments[0].Reason]
		if i+1 < len(attempts) {
			state = "REQUEUED"
		}
		g.records = append(g.records, fmt.Sprintf("%d|train|%s|%s|%s|%s|gres/gpu=8\n", g.nextID,
			submitted.In(g.zone).Format(layout), start.In(g.zone).Format(layout), end.In(g.zone).Format(layout), state))
		submitted = end
	}
	return g.nextID
}

// sweep is runs that differ only in their losses, and start at once or one after another.
func (g *generator) sweep(folder string) {
	j := g.job(0)
	framework := g.anyFramework()
	inTurn := g.IntN(2) == 0
	withMetrics := g.IntN(2) == 0
	ownFolders := g.IntN(2) == 0
	for range 2 + g.IntN(5) {
		p := g.printer()
		moments := j.Play()[0]
		name := folder + p.Run + ".log"
		files := map[string]string{}
		if ownFolders {
			name = folder + p.Run + "/train.log"
			if withMetrics {
				files[folder+p.Run+"/tb/events.out.tfevents.1"] = p.EventFile(moments, 1, "train/loss")
			}
		}
		files[name], _ = p.Print(framework, moments, 0)
		g.add(j, files)
		if inTurn {
			j.Start = moments[len(moments)-1].At.Add(20 * time.Second)
		}
	}
}

// requeued keeps its Slurm id, and appends to one file.
func (g *generator) requeued(folder string) {
	j := g.job(1 + g.IntN(3))
	p := g.printer()
	id := g.allocate(j.Play()...)
	g.add(j, map[string]string{fmt.Sprintf("%sslurm-%d.out", folder, id): p.Appended(g.anyFramework(), j.Play(), id)})
}

// chain is submitted anew for each attempt. Another job may load its first checkpoint while it goes on.
func (g *generator) chain(folder string) {
	j := g.job(1 + g.IntN(3))
	p := g.printer()
	framework := g.oneOf("megatron", "torchtitan", "nemo")
	files := map[string]string{}
	for _, moments := range j.Play() {
		id := g.allocate(moments)
		stem := fmt.Sprintf("%slogs/train-%d", folder, id)
		files[stem+".out"], files[stem+".err"] = p.Print(framework, moments, id)
	}
	g.add(j, files)
	if g.IntN(2) == 0 {
		return
	}
	second := j.Play()[1]
	var moments []Moment
	for _, m := range second[:3] {
		m.At = m.At.Add(41*time.Second + j.StepTime)
		m.Reason = ""
		moments = append(moments, m)
	}
	moments = append(moments, Moment{What: "done", At: moments[2].At.Add(time.Minute), Total: j.Total})
	id := g.allocate(moments)
	stdout, _ := p.Print(framework, moments, id)
	g.add(Job{Attempts: []Attempt{{}}}, map[string]string{fmt.Sprintf("%slogs/eval-%d.out", folder, id): stdout})
}

// ranks each print every line, a few milliseconds apart, to a file of their own or to one with prefixes.
func (g *generator) ranks(folder string) {
	j := g.job(g.IntN(3))
	p := g.printer()
	framework := g.oneOf("torchtitan", "old torchtitan", "maxtext")
	count := 2 + g.IntN(14)
	oneFile := g.IntN(3) == 0
	files := map[string]string{}
	write := func(name string, rank int, m Moment) {
		m.At = m.At.Add(time.Duration(rank) * time.Millisecond)
		stdout, stderr := p.Print(framework, []Moment{m}, 0)
		if rank == 0 {
			stdout += stderr
		}
		files[name] += strings.ReplaceAll(stdout, "JOB 0 ", fmt.Sprintf("JOB %d ", 900+g.runs))
	}
	for _, m := range slices.Concat(j.Play()...) {
		for rank := range count {
			name := fmt.Sprintf("%s%s/rank_%d.log", folder, p.Run, rank)
			if oneFile {
				name = folder + p.Run + "/train.log"
				p.Wrap = func(line string, _ time.Time) string { return fmt.Sprintf("[rank%d]:%s", rank, line) }
			}
			write(name, rank, m)
		}
	}
	g.add(j, files)
}

// retry dies before its first save, and another run then starts from scratch beside it. Nothing shows them to be one job.
func (g *generator) retry(folder string) {
	j := g.job(0)
	framework := g.anyFramework()
	died := j
	died.Attempts = []Attempt{{j.SaveEvery - 1, time.Second, "NODE FAILURE"}}
	moments := died.Play()[0]
	j.Start = moments[len(moments)-1].At.Add(j.Gap)
	for _, run := range []Job{died, j} {
		id := g.allocate(run.Play()...)
		g.add(run, map[string]string{fmt.Sprintf("%sslurm-%d.out", folder, id): g.printer().Appended(framework, run.Play(), id)})
	}
}

// rotated has its one log cut in the middle of its steps.
func (g *generator) rotated(folder string) {
	j := g.job(0)
	p := g.printer()
	framework := g.oneOf("megatron", "torchtitan", "maxtext")
	moments := j.Play()[0]
	cut := len(moments)/3 + g.IntN(len(moments)/3)
	files := map[string]string{}
	files[folder+p.Run+"/train.log.1"], _ = p.Print(framework, moments[:cut], 0)
	files[folder+p.Run+"/train.log"], _ = p.Print(framework, moments[cut:], 0)
	g.add(j, files)
}
