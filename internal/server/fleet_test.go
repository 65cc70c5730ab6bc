package server_test

import (
	"net/http"
	"testing"

	"chiphours/internal/fleet/review"
)

func TestTheFleetsReviewAddsUpTheJobs(t *testing.T) {
	s := newSite(t)
	s.send(s.completed("one") + s.completed("two") + s.line("two", 0, `"type": "labels", "labels": {"team": "vision"}`))
	s.now = 200

	r := get[review.Review](s, "/api/v1/fleet?by=label:team&price=36&capacity=36")
	if got := []float64{*r.Total.AllocatedCost, *r.Total.Capacity, *r.Total.GoodputPercent}; [3]float64(got) != [3]float64{16, 1, 80} {
		t.Errorf("the cost, the capacity and the goodput are %v", got)
	}
	if len(r.Groups) != 2 || len(r.WorstJobs) != 2 || r.WorstJobs[0].Link != "id-1" {
		t.Errorf("the groups are %+v, and the worst jobs %+v", r.Groups, r.WorstJobs)
	}
	s.shows("/api/v1/fleet?label=team=vision", `"total":{"jobs":1,`)
	s.shows("/metrics", `chiphours_fleet_accelerator_seconds{window="1d",level="effective"} 128`)
	for wrong, mentions := range map[string]string{
		"month=April": "April", "timezone=Mars": "want a zone", "capacity=-1": "capacity", "price=2,50": "with a point",
		"by=day,week": "week", "label=team": "label",
	} {
		s.require(http.StatusBadRequest, mentions, "GET /api/v1/fleet?"+wrong, "")
	}
}
