package objects

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chiphours/internal/event"
)

// This file counts the accelerators that a pod asks for.

var acceleratorName = regexp.MustCompile(`^(nvidia\.com/(gpu(\.shared)?|mig-.*)|amd\.com/gpu|google\.com/tpu|` +
	`aws\.amazon\.com/neuron(device)?|habana\.ai/gaudi|gpu\.intel\.com/(i915|xe)|huawei\.com/Ascend\w+)$`)

var (
	// partOfCard matches what HAMi, Volcano and some clouds give out in place of whole cards.
	partOfCard = regexp.MustCompile(`/(vgpu|gpu-?(mem|core)|vcuda|qgpu)`)
	// mayAccelerate matches what sites and vendors that are not known here call their cards, such as nvidia.com/a100.
	mayAccelerate = regexp.MustCompile(`(?i)^(nvidia|amd)\.com/|\b(v?[gtnxi]pu|neuron|mlu)`)
	isNetwork     = regexp.MustCompile(`rdma|roce|sriov|hostdev|mlnx|nic`)
)

// IsAccelerator reports whether a resource, such as nvidia.com/gpu, stands for accelerators or a part of one.
func IsAccelerator(resource string) bool {
	mayBe := strings.Contains(resource, "/") && mayAccelerate.MatchString(resource) && !isNetwork.MatchString(resource)
	return mayBe || acceleratorName.MatchString(resource) || partOfCard.MatchString(resource)
}

// counts has the accelerators of each type: a MIG profile, or empty for the node's own. unknownType counts what could
// not be read.
type counts map[string]int64

const unknownType = "?"

func countsOf(resources labels) counts {
	all := counts{}
	hasOther := false
	for name, amount := range resources {
		if !IsAccelerator(name) || amount == "0" {
			continue
		}
		n, err := strconv.ParseUint(string(amount), 10, 24)
		_, profile, _ := strings.Cut(name, "/mig-")
		switch isCounted := acceleratorName.MatchString(name); {
		case isCounted && err == nil:
			all[clip(profile)] += int64(n)
		case isCounted, partOfCard.MatchString(name):
			all[unknownType] = 1
		default:
			hasOther = true
		}
	}
	if hasOther && len(all) == 0 {
		all[unknownType] = 1
	}
	return all
}

func (c counts) add(other counts, times int64) {
	for kind, n := range other {
		if times > 0 {
			c[kind] = min(c[kind]+min(times, math.MaxInt32)*n, math.MaxInt32)
		}
	}
}

type container struct {
	Name          scalar
	RestartPolicy string
	Resources     struct {
		Limits, Requests labels
		Claims           []struct{}
	}
}

func (c *container) counts() counts {
	if limits := countsOf(c.Resources.Limits); len(limits) > 0 {
		return limits
	}
	return countsOf(c.Resources.Requests)
}

type podSpec struct {
	NodeName                   scalar
	NodeSelector               labels
	Containers, InitContainers []container
	SchedulingGates            []struct{}
	ResourceClaims             []struct {
		Name, ResourceClaimName, ResourceClaimTemplateName string
		// Source is where releases before 1.31 have the two names.
		Source struct{ ResourceClaimName, ResourceClaimTemplateName string }
	}
}

// annotations are those by which Run:ai and the KAI scheduler give a pod a part of a card, with no resource.
type annotations struct {
	Fraction scalar `json:"gpu-fraction"`
	Memory   scalar `json:"gpu-memory"`
	Slice    scalar `json:"runai-mig-device"`
}

// addTo takes the part for unknown. A shared card is held whole by a reservation pod, and would count twice.
func (a annotations) addTo(r request) request {
	isGiven := func(amount scalar) bool { return amount != "" && amount != "0" }
	if r.isEmpty() && slices.ContainsFunc([]scalar{a.Fraction, a.Memory, a.Slice}, isGiven) {
		r.counts[unknownType] = 1
	}
	return r
}

// A request is what some pods ask for.
type request struct {
	counts counts
	claims []claimUse
	// model is the one that their node selector demands, or empty.
	model string
}

// A claimUse names a claim, a template for one, or both, that so many pods have.
type claimUse struct {
	claim, template string
	pods            int64
}

// request counts as the scheduler does: sidecars add to the containers, and any other init container runs before them.
// generated has the claims that were made from templates, by the pod's name for each.
func (s *podSpec) request(generated map[string]string) request {
	running := counts{}
	starting := counts{}
	for i := range s.InitContainers {
		c := &s.InitContainers[i]
		own := c.counts()
		if c.RestartPolicy == "Always" {
			running.add(own, 1)
			continue
		}
		for kind, n := range own {
			starting[kind] = max(starting[kind], running[kind]+n)
		}
	}
	for i := range s.Containers {
		running.add(s.Containers[i].counts(), 1)
	}
	for kind, n := range starting {
		running[kind] = max(running[kind], n)
	}
	r := request{counts: running, model: modelOf(s.NodeSelector)}
	for _, c := range s.ResourceClaims {
		r.claims = append(r.claims, claimUse{
			claim:    cmp.Or(c.ResourceClaimName, c.Source.ResourceClaimName, generated[c.Name]),
			template: cmp.Or(c.ResourceClaimTemplateName, c.Source.ResourceClaimTemplateName), pods: 1,
		})
	}
	return r
}

func (r *request) isEmpty() bool { return len(r.counts)+len(r.claims) == 0 }

func (r *request) add(other request, pods int64) {
	if other.isEmpty() || pods <= 0 {
		return
	}
	if r.counts == nil {
		r.counts = counts{}
	}
	r.counts.add(other.counts, pods)
	r.model = event.JoinModels(r.model, other.model)
	for _, use := range other.claims {
		use.pods = pods
		r.claims = append(r.claims, use)
	}
}

// modelLabels are those by which vendors and clouds name a node's accelerators.
var modelLabels = []string{
	"nvidia.com/gpu.product", "amd.com/gpu.product-name", "cloud.google.com/gke-accelerator",
	"cloud.google.com/gke-tpu-accelerator", "karpenter.k8s.aws/instance-gpu-name", "k8s.amazonaws.com/accelerator",
	"gpu.nvidia.com/class",
}

func modelOf(node labels) (model string) {
	for _, key := range modelLabels {
		model = cmp.Or(model, node.of(key))
	}
	if slice := node.of("cloud.google.com/gke-gpu-partition-size"); slice != "" {
		return clip(model + "_" + slice)
	}
	return model
}

// sharersOf returns how many pods may have each of a node's cards, by turns.
func sharersOf(node labels) int64 {
	label := cmp.Or(node.of("cloud.google.com/gke-max-shared-clients-per-gpu"), node.of("nvidia.com/gpu.replicas"))
	sharers, _ := strconv.ParseUint(label, 10, 16) // without one, they are not shared
	return max(int64(sharers), 1)
}

// holding is a request, as far as it could be counted.
type holding struct {
	event.Cards
	isKnown bool
}

// count takes the accelerators' model from their node, which may be nil.
func (t *Tracker) count(namespace string, r request, on *node) (h holding) {
	all := counts{}
	all.add(r.counts, 1)
	for _, use := range r.claims {
		claimed, found := t.claims[claimKey{claimKind, namespace, use.claim}]
		if !found {
			claimed, found = t.claims[claimKey{templateKind, namespace, use.template}]
		}
		// Beside a limit, a claim that cannot be counted is for something else, such as a network.
		if found && claimed[unknownType] == 0 {
			all.add(claimed, use.pods)
		} else if len(r.counts) == 0 {
			return h
		}
	}
	if all[unknownType] > 0 {
		return h
	}
	model := r.model
	sharers := int64(1)
	if on != nil {
		model = cmp.Or(on.model, model)
		sharers = on.sharers
	}
	h.Cards = all.cards(model, sharers)
	h.isKnown = true
	return h
}

// cards takes so many to share each card by time.
func (c counts) cards(model string, sharers int64) (cards event.Cards) {
	for _, profile := range slices.Sorted(maps.Keys(c)) {
		if profile != "" {
			cards.Add(strings.TrimPrefix(model+"_"+profile, "_"), c[profile])
		} else {
			cards.AddShared(model, c[profile], sharers)
		}
	}
	return cards
}

const (
	claimKind    = "ResourceClaim"
	templateKind = "ResourceClaimTemplate"
)

type claimKey struct{ kind, namespace, name string }

type claimSpec struct {
	Devices struct {
		Requests []struct {
			deviceRequest
			Exactly *deviceRequest
		}
	}
}

type deviceRequest struct {
	DeviceClassName, AllocationMode string
	Count                           int32
	Selectors                       json.RawMessage
}

type claim struct {
	Spec struct {
		claimSpec
		// Spec is a template's.
		Spec claimSpec
	}
	Status struct {
		Allocation *struct {
			Devices struct {
				Results []struct{ Driver, Device string }
			}
		}
		ReservedFor []struct{}
	}
}

var (
	// acceleratorClass matches a driver, or a class of devices. otherClass matches those that are known to be something else.
	acceleratorClass = regexp.MustCompile(`(^|[.-])(gpu|mig|tpu|neuron|gaudi)([.-]|$)`)
	otherClass       = regexp.MustCompile(`compute-domain|net|rdma|sriov|(^|\.)(cpu|memory)(\.|$)`)
	migProfile       = regexp.MustCompile(`([1-7]g)\.?(\d+gb)`)
)

// counts goes by the devices that it was given, or else by those that it asks for.
func (c *claim) counts() counts {
	all := counts{}
	if given := c.Status.Allocation; given != nil {
		isShared := len(c.Status.ReservedFor) > 1 // nothing says what share each pod has
		for _, result := range given.Devices.Results {
			switch {
			case acceleratorClass.MatchString(result.Driver) && !isShared:
				all[profileIn(result.Device, strings.Contains(result.Device, "mig"))]++
			case !otherClass.MatchString(result.Driver):
				all[unknownType] = 1
			}
		}
		return all
	}
	for _, r := range slices.Concat(c.Spec.Devices.Requests, c.Spec.Spec.Devices.Requests) {
		asked := cmp.Or(r.Exactly, &r.deviceRequest)
		switch class := asked.DeviceClassName; {
		case acceleratorClass.MatchString(class) && asked.AllocationMode != "All":
			all[profileIn(string(asked.Selectors), strings.HasPrefix(class, "mig."))] += int64(max(asked.Count, 1))
		case !otherClass.MatchString(class):
			all[unknownType] = 1
		}
	}
	return all
}

func profileIn(text string, isSlice bool) string {
	if !isSlice {
		return ""
	}
	if m := migProfile.FindStringSubmatch(text); m != nil {
		return m[1] + "." + m[2]
	}
	return unknownType
}
