package kube

import (
	"cmp"
	"regexp"
	"strings"

	"chiphours/internal/segment"
	"chiphours/internal/textio"
)

// Owner is the outermost object that a pod belongs to. What is not known is empty.
type Owner struct {
	Kind, Name string
	// UID tells it from an earlier or later one of its name.
	UID string
}

// Label returns the value of a pod's label, however a shipper has spelled its key.
func Label(labels map[string]string, key string) string {
	if value, found := labels[key]; found {
		return value
	}
	wanted := plainKey(key)
	value := ""
	for other, candidate := range labels {
		if len(other) >= len(key) && strings.TrimPrefix(plainKey(other), shipperPrefix(other)) == wanted {
			value = max(value, candidate)
		}
	}
	return value
}

// plainKey spells a key as Prometheus and Loki do.
func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == '/' || r == '-' {
			return '_'
		}
		return r
	}, key)
}

var shipperPrefixes = []string{
	"k8s_pod_labels_", "k8s_pod_label_", "k8s_pod_", "__meta_kubernetes_pod_label_", "kubernetes_pod_labels_",
	"kubernetes_labels_", "pod_labels_", "labels_", "label_",
}

func shipperPrefix(key string) string {
	key = plainKey(key)
	for _, prefix := range shipperPrefixes {
		if strings.HasPrefix(key, prefix) {
			return prefix
		}
	}
	return ""
}

// OwnerByLabels returns the zero Owner if no label names one. A TrainJob's pods have those of its JobSet, which has
// its name.
func OwnerByLabels(labels map[string]string) Owner {
	label := func(key string) string { return Label(labels, key) }
	if name := label("jobset.sigs.k8s.io/jobset-name"); name != "" {
		return Owner{"JobSet", name, label("jobset.sigs.k8s.io/jobset-uid")}
	}
	if name := label("training.kubeflow.org/job-name"); name != "" {
		return Owner{Name: name} // PyTorchJob, MPIJob and the like share it
	}
	if name := label("volcano.sh/job-name"); name != "" {
		return Owner{Kind: "Job", Name: name}
	}
	if label("ray.io/originated-from-crd") == "RayJob" {
		return Owner{Kind: "RayJob", Name: label("ray.io/originated-from-cr-name")}
	}
	if name := label("ray.io/cluster"); name != "" {
		return Owner{Kind: "RayCluster", Name: RayJobOf(name)}
	}
	if name := label("leaderworkerset.sigs.k8s.io/name"); name != "" {
		return Owner{Kind: "LeaderWorkerSet", Name: name}
	}
	if name := label("kueue.x-k8s.io/pod-group-name"); name != "" {
		return Owner{Kind: "PodGroup", Name: name}
	}
	if name := cmp.Or(label("batch.kubernetes.io/job-name"), label("job-name")); name != "" {
		return Owner{"Job", name, cmp.Or(label("batch.kubernetes.io/controller-uid"), label("controller-uid"))}
	}
	return Owner{}
}

// generated matches a character of the endings that Kubernetes makes up. They have no vowels, and no 0, 1 or 3.
const generated = `[bcdfghjklmnpqrstvwxz24-9]`

var rayClusterEnding = regexp.MustCompile(`(-raycluster)?-` + generated + `{5}$`)

// RayJobOf returns the name of the RayJob that a cluster was made for, or else the cluster's. Each retry has a new one.
func RayJobOf(cluster string) string { return rayClusterEnding.ReplaceAllString(cluster, "") }

const suffix = `-` + generated + `{5}`

// podNames are the ways in which controllers name their pods, the most particular first.
var podNames = []struct {
	kind  string
	shape *regexp.Regexp
}{
	{"JobSet", regexp.MustCompile(`^(.+)-[a-z][a-z0-9]*-\d{1,4}-\d{1,5}` + suffix + `$`)},
	{"RayCluster", regexp.MustCompile(`^(.+?` + suffix + `)-(?:head|.+-worker|worker-.+)` + suffix + `$`)},
	{"RayCluster", regexp.MustCompile(`^(.+?)-(?:head|[a-z0-9]+-?group-worker)(?:` + suffix + `)?$`)},
	{"", regexp.MustCompile(`^(.+)-(?:(?:master|worker|chief|ps|evaluator)-\d{1,5}|launcher(?:` + suffix + `)?)$`)},
	{"Deployment", regexp.MustCompile(`^(.+)-[4-9bcdf]{9,10}` + suffix + `$`)},
	{"Job", regexp.MustCompile(`^(.+?)(?:-(?:0|[1-9]\d{0,3}))?` + suffix + `$`)},
	{"StatefulSet", regexp.MustCompile(`^(.+?)(?:-(?:0|[1-9]\d{0,3})){1,2}$`)},
}

// OwnerByName guesses from the shape of a pod's name. It returns the zero Owner for one that no controller gives.
func OwnerByName(pod string) Owner {
	for _, known := range podNames {
		if m := known.shape.FindStringSubmatch(pod); m != nil && known.kind == "RayCluster" {
			return Owner{Kind: known.kind, Name: RayJobOf(m[1])}
		} else if m != nil {
			return Owner{Kind: known.kind, Name: m[1]}
		}
	}
	return Owner{}
}

// Owner goes by the pod's labels, or else by its name.
func (o *Origin) Owner() Owner {
	if owner := OwnerByLabels(o.Labels); owner.Name != "" {
		return owner
	}
	return OwnerByName(o.Pod)
}

// Describe says whose a container's log is.
func (o *Origin) Describe(run *segment.Run) {
	owner := o.Owner()
	run.Workload = clip(owner.Name)
	run.NameHint = clip(cmp.Or(owner.Name, o.Pod))
	run.Cluster = clip(o.Cluster)
	run.Kube = &segment.Kube{
		Namespace: clip(o.Namespace), Pod: clip(o.Pod), UID: clip(o.UID), Node: clip(o.Node), OwnerUID: clip(owner.UID),
	}
}

func clip(name string) string { return textio.Clip(name, textio.MaxNameBytes) }
