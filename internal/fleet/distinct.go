package fleet

import (
	"cmp"
	"slices"
	"time"
)

// Distinct sorts the allocations of one id, and makes one of those that several dumps tell of. It reuses the list.
func Distinct(all []Allocation) []Allocation {
	slices.SortFunc(all, func(a, b Allocation) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Ending, b.Ending), compareClasses(a.Class, b.Class))
	})
	distinct := all[:0]
	for _, a := range all {
		// Only other clusters' jobs with the same id can lie between two copies of one.
		const maxClusters = 16
		recent := distinct[max(len(distinct)-maxClusters, 0):]
		if i := slices.IndexFunc(recent, a.isSameAs); i >= 0 {
			recent[i].absorb(a)
		} else {
			distinct = append(distinct, a)
		}
	}
	return distinct
}

func compareClasses(a, b *Class) int {
	if a == b {
		return 0
	}
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Account, b.Account), cmp.Compare(a.User, b.User),
		cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.QOS, b.QOS), cmp.Compare(a.Accelerators, b.Accelerators))
}

func agree[T comparable](a, b T) bool {
	var unknown T
	return a == b || a == unknown || b == unknown
}

// isSameAs takes one that starts no later. sacct -T cuts a record at the ends of each dump, so its parts only meet.
func (a Allocation) isSameAs(earlier Allocation) bool {
	mayShareCluster := a.Class == earlier.Class || agree(a.Cluster, earlier.Cluster)
	if a.ID != earlier.ID || !mayShareCluster || !agree(a.Submitted, earlier.Submitted) {
		return false
	}
	// Its dump may end a second short of the next.
	meets := a.Submitted != 0 && a.Submitted == earlier.Submitted && a.Start.Sub(earlier.End) <= time.Second
	return a.Start == earlier.Start || meets && (earlier.Ending == Running || a.Start < earlier.End || a.Ending == earlier.Ending)
}

// absorb goes by the copy that knows of the end, or else of the latest time.
func (a *Allocation) absorb(other Allocation) {
	isOver := func(x *Allocation) bool { return x.Ending != Running && x.Ending != NotShown }
	knowsMore := other.End >= a.End
	if other.Start == a.Start && isOver(a) != isOver(&other) {
		knowsMore = isOver(&other)
	}
	first := a.Start
	if knowsMore {
		*a, other = other, *a
	}
	a.Start = first
	a.Submitted = cmp.Or(a.Submitted, other.Submitted)
	a.Nodes = cmp.Or(a.Nodes, other.Nodes)
	a.FailedNode = cmp.Or(a.FailedNode, other.FailedNode)
	if a.Class == other.Class {
		return
	}
	class := *a.Class
	class.Cluster = cmp.Or(class.Cluster, other.Cluster)
	class.Account = cmp.Or(class.Account, other.Account)
	class.User = cmp.Or(class.User, other.User)
	class.Partition = cmp.Or(class.Partition, other.Partition)
	class.QOS = cmp.Or(class.QOS, other.QOS)
	class.Labels = cmp.Or(class.Labels, other.Labels)
	if class.Accelerators == UnknownCount {
		class.Accelerators = other.Accelerators
		class.CardShare = other.CardShare
	}
	class.Model = cmp.Or(class.Model, other.Model)
	if class != *a.Class {
		a.Class = &class
	}
}

// Overlaps reports whether another allocation with the same id tells of some of the same time.
func (a Allocation) Overlaps(other Allocation) bool {
	return agree(a.Cluster, other.Cluster) && (a.Start == other.Start || a.Clip(other.Interval).Length() > 0)
}
