package pods_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/pods"
	"chiphours/internal/simulate/k8s"
)

func read(text string) (format.Result, error) {
	return formattest.Read(pods.Format, formattest.Text("objects", text, format.Settings{}))
}

func twoPods() (a, b k8s.Object) {
	return k8s.Pod{Name: "a", Node: "n", Ended: 10}.Last(), k8s.Pod{Name: "b", Node: "n", Ended: 20}.Last()
}

func TestEveryShapeGivesTheSameRecords(t *testing.T) {
	a, b := twoPods()
	asYAML := func(value any) string {
		text, _ := yaml.Marshal(value)
		return string(text)
	}
	watched := func(o k8s.Object) k8s.Object { return k8s.Object{"type": "MODIFIED", "object": o} }
	array, _ := json.Marshal([]k8s.Object{a, b})
	kindless := strings.ReplaceAll(string(array), `"apiVersion":"v1","kind":"Pod",`, "")
	other := k8s.New("v1", "Service", "web", 0).Set("spec", "of any shape")
	want, err := read(k8s.JSON(a, b))
	if err != nil || len(want.Segments) != 2 {
		t.Fatal(want, err)
	}
	for name, text := range map[string]string{
		"YAML":                  k8s.YAML(a, b),
		"indented YAML":         asYAML(k8s.Object{"apiVersion": "v1", "kind": "List", "items": []k8s.Object{a, b}}),
		"YAML with no quotes":   strings.ReplaceAll(k8s.YAML(a, b), `"`, ""),
		"YAML documents":        "# pods\n---\n" + asYAML(a) + "---\n" + asYAML(b),
		"appended YAML":         k8s.YAML(a) + k8s.YAML(b),
		"times with a space":    strings.ReplaceAll(k8s.JSON(a, b), "11T", "11 "),
		"appended JSON":         k8s.JSON(a) + k8s.JSON(b),
		"single objects":        string(a.JSON()) + string(b.JSON()),
		"a watch":               string(watched(a).JSON()) + string(watched(b).JSON()),
		"a watch in YAML":       asYAML(watched(a)) + "---\n" + asYAML(watched(b)),
		"an array":              string(array),
		"the API's own list":    `{"kind":"PodList","apiVersion":"v1","items":` + kindless + "}",
		"its items alone":       kindless,
		"other kinds among all": k8s.JSON(other, a, b),
	} {
		got, err := read(text)
		if !pods.Detect([]byte(text)) || err != nil || len(got.Segments) != 2 || len(got.Warnings) > 0 {
			t.Errorf("%s: %+v, %v", name, got, err)
			continue
		}
		for i, s := range got.Segments {
			if s.Key != want.Segments[i].Key {
				t.Errorf("%s: %s differs", name, s.Kube.Pod)
			}
		}
	}
}

func TestOneBadObjectIsLeftOutWithAWarning(t *testing.T) {
	a, b := twoPods()
	got, err := read(k8s.JSON(a.Set("spec containers", "none"), b))
	if err != nil || len(got.Segments) != 1 || !strings.Contains(fmt.Sprint(got.Warnings), "left out 1 object; the first: Pod a") {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestWhatIsNoWholeDumpIsRefused(t *testing.T) {
	a, b := twoPods()
	asJSON, asYAML := k8s.JSON(a, b), k8s.YAML(a, b)
	for text, want := range map[string]string{
		asJSON[:len(asJSON)/2]:                             "cut short",
		asYAML[:strings.LastIndex(asYAML, "  status:")]:    "cut short",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n": "no pod, job or node with a state",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestObjectsThatHoldNothingThatIsWantedSayWhy(t *testing.T) {
	service := k8s.Pod{Name: "web", Node: "n", Limits: k8s.Object{}}.Last().
		Set("metadata ownerReferences", []k8s.Object{{"kind": "StatefulSet", "name": "web"}})
	for _, c := range []struct {
		object k8s.Object
		wants  format.Contents
		want   string
	}{
		{service, format.Events | format.Allocations, "count only if they have accelerators"},
		{k8s.Node("n", 60), format.Waits, "only those show waits"},
		{k8s.Node("n", 60), format.Events | format.Allocations, "<nil>"},
	} {
		text := formattest.Text("objects", k8s.JSON(c.object), format.Settings{Wants: c.wants})
		if _, err := formattest.Read(pods.Format, text); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v, want %q", err, c.want)
		}
	}
}

func TestAPodOfAMisspeltKindIsNamed(t *testing.T) {
	a, b := twoPods()
	b["kind"] = "pod"
	got, err := read(k8s.JSON(a, b))
	if err != nil || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], `b has the fields of a Pod, but the kind "pod"`) {
		t.Errorf("got %q, %v", got.Warnings, err)
	}
}
