package supervise

import (
	"testing"

	"chiphours/internal/testenv"
)

func TestSlurmsGPUsAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		variables    variables
		accelerators int
		share        float64
	}{
		"typed, on uneven nodes": {
			variables{"SLURM_GPUS": "h100:3", "SLURM_GPUS_ON_NODE": "2", "SLURM_JOB_NUM_NODES": "2"}, 3, 0,
		},
		"for each task": {
			variables{"SLURM_GPUS_PER_TASK": "1", "SLURM_NTASKS": "3", "SLURM_GPUS_ON_NODE": "2", "SLURM_JOB_NUM_NODES": "2"},
			3, 0,
		},
		"slices": {variables{"SLURM_GPUS_PER_NODE": "1g.10gb:2", "SLURM_JOB_NUM_NODES": "2"}, 4, 1. / 7},
		"components": {
			variables{
				"SLURM_HET_SIZE": "2", "SLURM_GPUS": "1", "SLURM_GPUS_HET_GROUP_0": "1", "SLURM_GPUS_HET_GROUP_1": "h100:3",
			}, 4, 0,
		},
		"a component that shows none": {variables{"SLURM_HET_SIZE": "2", "SLURM_GPUS_ON_NODE": "1"}, 0, 0},
		"the user's own count":        {variables{"CHIPHOURS_ACCELERATORS": "5", "SLURM_GPUS": "3"}, 5, 0},
	} {
		accelerators, share := countAccelerators(c.variables.get)
		if accelerators != c.accelerators || !testenv.Within(share-c.share, 1e-9) {
			t.Errorf("%s: %d with a share of %v, want %d and %v", name, accelerators, share, c.accelerators, c.share)
		}
	}
}
