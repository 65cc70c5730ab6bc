package prom

import (
	"cmp"
	"strings"

	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

// figure says what a series counts, and the factor that gives that statistic's unit.
type figure struct {
	statistic string
	scale     float64
}

// A process that has two names for a figure exports the same under both.
var runtimeFigures = map[string]figure{
	"jvm_gc_collection_seconds_count":    {workers.GCCount, 1},
	"jvm_gc_collection_seconds_sum":      {workers.GCSeconds, 1},
	"jvm_gc_pause_seconds_count":         {workers.GCCount, 1},
	"jvm_gc_pause_seconds_sum":           {workers.GCSeconds, 1},
	"jvm_compilation_time_seconds_total": {workers.JITSeconds, 1},
	"jvm_compilation_time_ms_total":      {workers.JITSeconds, 1e-3},
	"go_gc_duration_seconds_count":       {workers.GCCount, 1},
	"go_gc_duration_seconds_sum":         {workers.GCSeconds, 1},
	"python_gc_collections_total":        {workers.GCCount, 1},
	"process_cpu_seconds_total":          {workers.CPUSeconds, 1},
	"process_resident_memory_bytes":      {workers.MemoryBytes, 1},

	"DCGM_FI_DEV_GPU_UTIL":                 {"gpu_utilization_ratio", 0.01},
	"DCGM_FI_DEV_GPU_UTIL_RATIO":           {"gpu_utilization_ratio", 1},
	"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE":      {"gpu_tensor_ratio", 1},
	"DCGM_FI_PROF_TENSOR_UTIL_RATIO":       {"gpu_tensor_ratio", 1},
	"DCGM_FI_DEV_FB_USED":                  {"gpu_memory_bytes", 1 << 20},
	"DCGM_FI_DEV_FB_USED_BYTES":            {"gpu_memory_bytes", 1},
	"DCGM_FI_DEV_POWER_USAGE":              {"gpu_power_watts", 1},
	"DCGM_FI_DEV_BOARD_POWER_WATTS":        {"gpu_power_watts", 1},
	"DCGM_FI_DEV_XID_ERRORS":               {workers.GPUXid, 1},
	"DCGM_FI_DEV_XID_ERROR":                {workers.GPUXid, 1},
	"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION": {"gpu_energy_joules", 1e-3},
	"DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL":  {"gpu_energy_joules", 1},
}

// addRuntime makes a worker of a process or, if it is DCGM's exporter, of each of its GPUs.
func (f *Folder) addRuntime(s scrape) {
	process := cmp.Or(s.instance, f.label)
	sums := map[string]map[string]float64{}
	hasGPUs := false
	for _, sample := range s.samples {
		worker := process
		isGPU := strings.HasPrefix(sample.Name, "DCGM_")
		// ZGC and Shenandoah list their concurrent cycles beside their pauses, and only those hold the program up.
		if _, known := runtimeFigures[sample.Name]; !known || strings.HasSuffix(sample.Labels["gc"], " Cycles") {
			continue
		} else if isGPU {
			worker = cmp.Or(sample.Labels["Hostname"], sample.Labels["hostname"], process) + " gpu " + sample.Labels["gpu"]
			hasGPUs = true
		}
		if sums[worker] == nil {
			sums[worker] = map[string]float64{}
		}
		if isGPU && (sample.Labels["GPU_I_ID"] == "" || !strings.Contains(sample.Name, "FB_USED")) { // a shared GPU is listed for each of its users
			sums[worker][sample.Name] = max(sums[worker][sample.Name], sample.Value)
		} else {
			sums[worker][sample.Name] += sample.Value
		}
	}
	if hasGPUs {
		delete(sums, process)
		s.started = 0 // a GPU's energy outlives the exporter
	}
	for worker, byName := range sums {
		snapshot := &workers.Snapshot{Time: s.at, Stats: map[string]float64{}}
		for name, value := range byName {
			is := runtimeFigures[name]
			snapshot.Stats[is.statistic] = max(snapshot.Stats[is.statistic], value*is.scale)
		}
		life := f.life(s, worker, snapshot.Stats[workers.GCCount]+snapshot.Stats[workers.CPUSeconds]+snapshot.Stats["gpu_energy_joules"])
		snapshot.Process = workers.Process{Worker: textio.Clip(worker, textio.MaxNameBytes), Role: workers.Worker, Source: formatName, Life: life}
		f.readingsOf("").AddSnapshot(snapshot)
	}
}
