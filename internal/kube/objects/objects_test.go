package objects_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/kube/objects"
	"chiphours/internal/segment/gang"
	"chiphours/internal/simulate/k8s"
	"chiphours/internal/testenv"
)

func minute(n int) event.Time {
	at, _ := event.FromTime(k8s.Start.Add(time.Duration(n) * time.Minute))
	return at
}

func track(t *testing.T, all ...k8s.Object) *objects.Tracker {
	t.Helper()
	tracker := objects.NewTracker(objects.Options{})
	for _, o := range all {
		if err := tracker.Add("", o.JSON()); err != nil {
			t.Fatal(err)
		}
	}
	return tracker
}

func TestAcceleratorsAreCountedInCards(t *testing.T) {
	const unknown = -1
	pod := func(limits k8s.Object) k8s.Object {
		return k8s.Pod{Name: "p", Node: "a", Ended: 60, Limits: limits}.Last()
	}
	container := func(gpus, restartPolicy string) k8s.Object {
		return k8s.Object{"restartPolicy": restartPolicy}.Set("resources limits", k8s.GPUs(gpus))
	}
	claiming := func(limits k8s.Object) k8s.Object {
		return pod(limits).Set("spec resourceClaims", []k8s.Object{{"name": "c", "resourceClaimTemplateName": "t"}}).
			Set("status resourceClaimStatuses", []k8s.Object{{"name": "c", "resourceClaimName": "p-c"}})
	}
	given := func(driver string, devices ...string) k8s.Object {
		var results []k8s.Object
		for _, device := range devices {
			results = append(results, k8s.Object{"driver": driver, "device": device})
		}
		return k8s.New("resource.k8s.io/v1", "ResourceClaim", "p-c", 0).Set("status allocation devices results", results)
	}
	asking := func(request k8s.Object) k8s.Object {
		return k8s.New("resource.k8s.io/v1beta1", "ResourceClaimTemplate", "t", 0).
			Set("spec spec devices requests", []k8s.Object{request})
	}
	labelled := func(key, value string) k8s.Object { return k8s.Node("a", 60).Set("metadata labels "+key, value) }
	one, none := k8s.GPUs("1"), k8s.Object{}
	type all = []k8s.Object
	for name, c := range map[string]struct {
		objects all
		cards   float64
	}{
		"a number with no quotes": {all{pod(k8s.Object{"amd.com/gpu": 4})}, 4},
		"TPUs":                    {all{pod(k8s.Object{"google.com/tpu": "4"})}, 4},
		"none":                    {all{pod(k8s.Object{"cpu": "500m", "nvidia.com/gpu": "0"})}, 0},
		"only a network":          {all{pod(k8s.Object{"nvidia.com/roce_gdr": "1"})}, 0},
		"an init container":       {all{pod(one).Set("spec initContainers", all{container("2", "")})}, 2},
		"a sidecar":               {all{pod(one).Set("spec initContainers", all{container("2", "Always")})}, 3},
		"MIG, mixed":              {all{pod(k8s.Object{"nvidia.com/mig-2g.20gb": "2"})}, 4.0 / 7},
		"MIG, single":             {all{pod(one), labelled("nvidia.com/gpu.product", "A100-MIG-1g.5gb")}, 1.0 / 7},
		"MIG on GKE":              {all{pod(one), labelled("cloud.google.com/gke-gpu-partition-size", "3g.20gb")}, 3.0 / 7},
		"time slices":             {all{pod(one), labelled("nvidia.com/gpu.replicas", "4")}, 0.25},
		"time slices on GKE":      {all{pod(one), labelled("cloud.google.com/gke-max-shared-clients-per-gpu", "2")}, 0.5},
		"a site's own name":       {all{pod(k8s.Object{"nvidia.com/a100": "2"})}, unknown},
		"another vendor's":        {all{pod(k8s.Object{"example.com/npu": "2"})}, unknown},
		"a part of a card":        {all{pod(k8s.Object{"nvidia.com/gpu": "1", "nvidia.com/gpumem": "1024"})}, unknown},
		"Volcano's part of one":   {all{pod(k8s.Object{"volcano.sh/vgpu-number": "1"})}, unknown},
		"KAI's part of one":       {all{pod(none).Set("metadata annotations gpu-fraction", "0.5")}, unknown},
		"KAI's part by memory":    {all{pod(none).Set("metadata annotations gpu-memory", "2000")}, unknown},
		"a limit, annotated":      {all{pod(one).Set("metadata annotations gpu-memory", "80G")}, 1},
		"a claim":                 {all{claiming(none), given("gpu.nvidia.com", "gpu-0", "gpu-1")}, 2},
		"a claim for a slice":     {all{claiming(none), given("gpu.nvidia.com", "gpu-0-mig-1g5gb-19-0")}, 1.0 / 7},
		"a claim's template":      {all{claiming(none), asking(k8s.Object{"deviceClassName": "gpu.amd.com", "count": 3})}, 3},
		"a claim for a network":   {all{claiming(none), given("dra.net", "eth1")}, 0},
		"a claim that is missing": {all{claiming(none)}, unknown},
		"a claim beside a limit":  {all{claiming(one), given("example.com", "x")}, 1},
		"an unknown driver":       {all{claiming(none), given("example.com", "x")}, unknown},
		"a claim for all": {
			all{claiming(none), asking(k8s.Object{"deviceClassName": "gpu.amd.com", "allocationMode": "All"})}, unknown,
		},
		"a shared claim": {all{claiming(none), given("gpu.nvidia.com", "gpu-0").Set("status reservedFor", all{{}, {}})}, unknown},
	} {
		told := track(t, c.objects...).Tell(minute(60))
		allocation := gang.Fold(told.Segments).Allocations[0]
		got := allocation.Attempts[0].Cards
		if allocation.IsUncounted {
			got = unknown
		}
		if !testenv.Within(got-c.cards, 1e-6) || (len(told.Warnings) == 1) != (c.cards == unknown) {
			t.Errorf("%s: %v cards, want %v; %q", name, got, c.cards, told.Warnings)
		}
	}
}

func TestANodesCardsCountWholeThoughSlicesDoNotFillThem(t *testing.T) {
	for _, capacity := range []k8s.Object{
		{"nvidia.com/gpu": "0", "nvidia.com/mig-3g.20gb": "16"},
		{"nvidia.com/gpu": "2", "nvidia.com/mig-1g.5gb": "6"},
	} {
		node := k8s.Node("a", 60).Set("status capacity", capacity).Set("metadata labels nvidia.com/gpu.count", "8")
		if sizes := track(t, node).Tell(minute(60)).Sizes; len(sizes) != 1 || sizes[0].Accelerators != 8 {
			t.Errorf("%v: %+v", capacity, sizes)
		}
	}
}

func TestAKeyChangesOnlyWhenAnObjectSaysMore(t *testing.T) {
	life := k8s.Pod{Name: "p", Node: "a", Bound: 10, Ended: 60}
	key := func(asOf int, states ...k8s.Object) string {
		return track(t, states...).Tell(minute(asOf)).Segments[0].Key
	}
	if key(20, life.At(20)) != key(50, life.At(0), life.At(50)) {
		t.Error("a pod that only runs on has a new key")
	}
	if key(50, life.At(50)) == key(60, life.At(60)) {
		t.Error("a pod that has ended has its old key")
	}
}

func TestAPodThatIsDeletedEndsThenAndIsForgotten(t *testing.T) {
	running := k8s.Pod{Name: "p", Node: "a"}.Last()
	tracker := track(t, running)
	if err := tracker.Delete("", running.JSON(), minute(30)); err != nil {
		t.Fatal(err)
	}
	attempt := gang.Fold(tracker.Tell(minute(90)).Segments).Allocations[0].Attempts[0]
	if attempt.End != minute(30) || attempt.Cause != event.Cancelled {
		t.Errorf("%+v", attempt)
	}
	tracker.Forget()
	if told := tracker.Tell(minute(90)); len(told.Segments)+len(told.Waits) > 0 {
		t.Errorf("%+v", told)
	}
}

func TestAnObjectThatCannotBeReadLeavesNothing(t *testing.T) {
	tracker := track(t)
	err := tracker.Add("", k8s.Pod{Name: "p", Node: "a"}.Last().Set("status startTime", "noon").JSON())
	if err == nil || !strings.Contains(err.Error(), "Pod p cannot be read") || tracker.Latest() != 0 {
		t.Error(err, tracker.Latest())
	}
}

func TestANodesOutageEndsWhenItIsReadyAgainInAnyOrder(t *testing.T) {
	state := func(status string, since int) k8s.Object {
		return k8s.Node("a", 0).Set("status conditions", nil).With("Ready", status, since)
	}
	before, down, after := state("True", 0), state("Unknown", 10), state("True", 25)
	for i, order := range [][]k8s.Object{{before, down, after}, {after, down, before}, {down, before, after, down}} {
		outages := track(t, order...).Tell(minute(60)).Outages
		want := event.Interval{Start: minute(10), End: minute(25)}
		if len(outages) != 1 || outages[0].Interval != want || outages[0].IsOpen {
			t.Errorf("order %d: %s", i, fmt.Sprint(outages))
		}
	}
}
