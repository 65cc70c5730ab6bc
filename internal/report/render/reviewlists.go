package render

import (
	"cmp"
	"slices"

	"chiphours/internal/fleet/nodes"
	"chiphours/internal/fleet/review"
	"chiphours/internal/human"
	"chiphours/internal/page"
)

// maxListedRows is how many jobs or nodes people are shown.
const maxListedRows = 10

// linkOf takes a server's id for a job, and is empty if there is none.
func linkOf(id string) string {
	if id == "" {
		return ""
	}
	return JobPath(id)
}

// shownID leaves out a pod's uid, since people know such a job by its namespace and name.
func shownID(j review.Job) string {
	if j.Namespace != nil {
		return orUnknown(nil)
	}
	return orUnknown(j.ID)
}

func (v reviewed) worstPanel() page.Panel {
	g := page.NewGrid("Job", "Id", "Namespace", "Account", "User", ">Hours", ">Lost", ">Cost", ">Effective",
		"Largest loss")
	for _, j := range v.WorstJobs[:min(len(v.WorstJobs), maxListedRows)] {
		g.Rows = append(g.Rows, []string{
			page.Shorten(j.Job), shownID(j), orUnknown(j.Namespace), orUnknown(j.Account), orUnknown(j.User),
			human.Amount(j.Allocated), human.Amount(j.Lost), amount(j.LostCost),
			percentage(j.EffectiveGoodputPercent), page.Known(j.LargestLoss, useLabel),
		})
		g.Links = append(g.Links, linkOf(j.Link))
	}
	dropEmpty(&g, "Id", "Namespace", "Account", "User", "Cost")
	return page.Panel{Title: "The jobs that lost most, of those with logs", Grid: g}
}

func (v reviewed) failedPanel() page.Panel {
	g := page.NewGrid("Job", "Id", "Namespace", "Account", "User", ">Hours", ">Cost", "Ended")
	for _, j := range v.FailedJobs[:min(len(v.FailedJobs), maxListedRows)] {
		g.Rows = append(g.Rows, []string{
			page.Shorten(j.Job), shownID(j), orUnknown(j.Namespace), orUnknown(j.Account), orUnknown(j.User),
			human.Amount(j.Lost), amount(j.LostCost), words(j.Ending),
		})
		g.Links = append(g.Links, linkOf(j.Link))
	}
	dropEmpty(&g, "Id", "Namespace", "Account", "User", "Cost")
	note := "These are all the hours of the allocations that failed. Their logs would show how many a checkpoint kept."
	return page.Panel{Title: "The largest failed jobs with no logs", Grid: g, Notes: []string{note}}
}

func (v reviewed) idlePanel() page.Panel {
	g := page.NewGrid("Job", "Id", "Namespace", "Account", "User", ">Hours", ">Idle", ">Cost")
	for _, j := range v.IdleJobs[:min(len(v.IdleJobs), maxListedRows)] {
		g.Rows = append(g.Rows, []string{
			page.Shorten(j.Job), shownID(j), orUnknown(j.Namespace), orUnknown(j.Account), orUnknown(j.User),
			human.Amount(j.Allocated), human.Amount(j.Lost), amount(j.LostCost),
		})
	}
	dropEmpty(&g, "Id", "Namespace", "Account", "User", "Cost")
	return page.Panel{Title: "The jobs that left most idle", Grid: g, Notes: []string{"Busy is not productive: a hung job can keep its accelerators busy."}}
}

func (v reviewed) failuresPanel() page.Panel {
	g := page.NewGrid("Kind", ">Count", ">Hours held", ">With logs", ">Hours that those lost")
	for _, f := range v.Failures {
		diagnosed := ""
		lost := ""
		if f.Diagnosed > 0 {
			diagnosed = human.Count(f.Diagnosed)
			lost = amount(f.Lost)
		}
		kind := words(f.Kind)
		if f.Kind == "unknown" {
			kind = "failed, cause not known"
		}
		g.Rows = append(g.Rows, []string{kind, human.Count(f.Count), human.Amount(f.Allocated), diagnosed, lost})
	}
	dropEmpty(&g, "With logs", "Hours that those lost")
	return page.Panel{Title: "Failures and interruptions", Grid: g}
}

func (v reviewed) nodesPanel() page.Panel {
	if len(v.Nodes) == 0 {
		return page.Panel{}
	}
	p := page.Panel{Title: "Nodes to drain", Notes: []string{v.Method}}
	p.Grid = page.NewGrid("Node", "Cluster", ">Failures", ">Expected", ">Hours down", ">Accelerator-hours lost")
	suspects := slices.DeleteFunc(slices.Clone(v.Nodes), func(n nodes.Node) bool { return !n.Suspect })
	for _, n := range suspects {
		p.Grid.Rows = append(p.Grid.Rows, []string{
			page.Shorten(n.Node), orUnknown(n.Cluster), human.Count(n.Failures), human.Amount(n.Expected), human.Amount(n.DownHours), amount(n.CostHours),
		})
	}
	dropEmpty(&p.Grid, "Cluster", "Accelerator-hours lost")
	if len(suspects) == 0 {
		p.Sentences = []string{"No node fails more often than chance explains."}
	} else {
		p.Quotes = []page.Quote{{Source: "To leave them out of a job:", Text: "sbatch --exclude=" + v.Exclude}}
	}
	return p
}

// adviceTitles word each kind for many jobs at once.
var adviceTitles = map[string]string{
	"checkpoint_interval": "Save at a better interval",
	"save_on_notice":      "Save before a time limit or preemption",
	"async_saves":         "Save asynchronously",
	"faster_restart":      "Restart faster",
	"cached_compilation":  "Keep a compilation cache",
	"bad_node":            "Leave out bad nodes",
	"stop_diverged":       "Stop jobs whose loss is not finite",
	"fix_slowdown":        "Find the causes of slowdowns",
	"cure_straggler":      "Cure stragglers",
	"remove_pauses":       "Find what pauses the steps",
	"feed_faster":         "Load data ahead of the steps",
	"save_more_often":     "Save more often, or on failure",
	"catch_hangs":         "Stop hung jobs sooner",
}

func (v reviewed) advicePanel() page.Panel {
	g := page.NewGrid("Change", ">Jobs", ">Hours saved", ">Cost saved")
	for _, a := range v.Advice {
		g.Rows = append(g.Rows, []string{cmp.Or(adviceTitles[a.Kind], words(a.Kind)), human.Count(a.Jobs), human.Amount(a.Saved), amount(a.SavedCost)})
	}
	dropEmpty(&g, "Cost saved")
	return page.Panel{Title: "Advice", Grid: g, Notes: []string{"These are estimates for the jobs with logs, and they overlap."}}
}
