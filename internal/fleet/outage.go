package fleet

import "cmp"

// CompareOutages orders by cluster, node and start. It gives zero for two copies of one outage.
func CompareOutages(a, b Outage) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Start, b.Start))
}

// Merge makes one of two copies of an outage, whichever comes first. The one that has ended holds, or else the longer.
func (o Outage) Merge(other Outage) Outage {
	isOtherLater := cmp.Or(cmp.Compare(other.End, o.End), cmp.Compare(other.Reason, o.Reason), cmp.Compare(other.State, o.State)) > 0
	if o.IsOpen != other.IsOpen {
		isOtherLater = o.IsOpen
	}
	accelerators := max(o.Accelerators, other.Accelerators)
	if isOtherLater {
		o = other
	}
	o.Accelerators = accelerators
	return o
}
