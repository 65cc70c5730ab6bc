package ledger_test

import "testing"

func TestWaitsForAsynchronousSaves(t *testing.T) {
	checkRules(t, []rule{
		{
			"a step's excess is the wait for its save",
			"steps:0-5@0 save:5@60+1,doubtful steps:6-12@161",
			"checkpoint_save=101 productive=120", "checkpoints=1 warnings=1 ideal=10s",
		},
		{
			"a measured save has no such wait",
			"steps:0-5@0 save:5@60+1 steps:6-12@91",
			"checkpoint_save=1 productive=150", "warnings=0",
		},
		{
			"jitter is no wait",
			"steps:0-5@0 save:5@60+1,doubtful steps:6-12@61.5",
			"checkpoint_save=1 productive=120.5", "warnings=0",
		},
		{
			"the next step began before the write was over",
			"steps:0-5@0 save:5@60+1,doubtful steps:6-10@66 save:10@116+1,doubtful,since=30 steps:11-14@122",
			"checkpoint_save=2 productive=150", "warnings=0",
		},
		{
			"the wait ends with the write, and a hang after it is a stall",
			"steps:0-5@0 save:5@60+1,doubtful steps:6-10@281 save:10@331+1,doubtful,since=250 steps:11-14@352",
			"checkpoint_save=42 stall=200 productive=140", "",
		},
		{
			"every step saves",
			"steps:0@0 save:0@10+1,doubtful steps:1@100 save:1@110+1,doubtful,since=10 " +
				"steps:2@200 save:2@210+1,doubtful,since=10 steps:3@300 save:3@310+1,doubtful,since=10 end@400",
			"checkpoint_save=360 productive=40", "checkpoints=4 ideal=10s",
		},
		{
			"every step begins with a save, and works while it is written",
			"steps:0@0 save:0@0.5+1,doubtful steps:1@100 save:1@100.5+1,doubtful,since=60 " +
				"steps:2@200 save:2@200.5+1,doubtful,since=60 steps:3@300 save:3@300.5+1,doubtful,since=60 end@400",
			"checkpoint_save=4 productive=396", "warnings=0",
		},
		{
			"hosts wait once",
			"steps:0-5@0 save:5@60+1,doubtful save:5@60.5+1,doubtful steps:6-12@91",
			"checkpoint_save=31 productive=120", "checkpoints=1",
		},
		{
			"the end waits for the last save",
			"steps:0-5@0 save:5@60+1,doubtful end@91",
			"checkpoint_save=31 productive=60", "",
		},
	})
}
