package prom

import (
	"maps"
	"slices"

	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

const controllerState = "ray_train_controller_state"

// Ray's gauges are running totals that appear once for each update, and are zeroed at the end.
var trainFigures = map[string]string{
	"ray_train_report_total_blocked_time_s":        workers.ReportSeconds,
	"ray_train_checkpoint_sync_total_time_s":       "checkpoint_sync_seconds",
	"ray_train_checkpoint_transfer_total_time_s":   "checkpoint_transfer_seconds",
	"ray_train_worker_group_start_total_time_s":    "group_start_seconds",
	"ray_train_worker_group_shutdown_total_time_s": "group_shutdown_seconds",
}

// TrainNames lists Ray Train's series.
func TrainNames() []string { return append(slices.Sorted(maps.Keys(trainFigures)), controllerState) }

type trainSeries struct {
	reportSeconds, rises float64
	state                string
}

func (f *Folder) addTrain(s scrape) {
	for _, sample := range s.samples {
		statistic := trainFigures[sample.Name]
		labels := sample.Labels
		if statistic == "" && (sample.Name != controllerState || sample.Value != 1) {
			continue
		}
		process := workers.Process{Worker: "controller", Role: workers.Coordinator, Source: "ray", Life: labels["ray_train_run_id"]}
		if rank := labels["ray_train_worker_world_rank"]; rank != "" {
			process.Worker, process.Role, process.Life = textio.Clip("rank "+rank, textio.MaxNameBytes), workers.Worker, labels["ray_train_worker_actor_id"]
		}
		process.Life = textio.Clip(process.Life, textio.MaxNameBytes)
		key := labels["ray_train_run_name"] + "\x00" + process.Worker + "\x00" + process.Life
		if f.train[key] == nil {
			f.train[key] = &trainSeries{}
		}
		series := f.train[key]
		snapshot := &workers.Snapshot{Process: process, Time: s.at, Stats: map[string]float64{}}
		if state := textio.Clip(labels[controllerState], textio.MaxNameBytes); statistic != "" {
			snapshot.Stats[statistic] = sample.Value
		} else if state != series.state {
			series.state = state
			snapshot.States = []workers.State{{Time: s.at, Name: state}}
		}
		if statistic == workers.ReportSeconds && sample.Value > series.reportSeconds { // one report at least lies behind each rise
			series.reportSeconds = sample.Value
			series.rises++
			snapshot.Stats[workers.ReportsSeen] = series.rises
		}
		f.readingsOf(labels["ray_train_run_name"]).AddSnapshot(snapshot)
	}
}
