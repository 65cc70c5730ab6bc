package fleet

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"sort"
	"time"

	"chiphours/internal/event"
)

// An Index finds the records of each id, in several dumps.
type Index struct {
	dumps []*Records
	// ends counts the records up to the end of each dump. A record's number is its place among them all.
	ends []uint32
	// next has the number of the next record whose id has the same hash, or else zero.
	next []uint32
	// follows says that a record is some other's next.
	follows []bool
	// prefetched only keeps the compiler from dropping prefetch's reads.
	prefetched int
}

// NewIndex takes dumps that get no more records, and has them share their classes.
func NewIndex(dumps []*Records) *Index {
	x := &Index{}
	var shared classes
	count := 0
	for _, dump := range dumps {
		if dump.Len() == 0 {
			continue
		}
		dump.placeClasses()
		count += dump.Len()
		x.dumps = append(x.dumps, dump)
		x.ends = append(x.ends, uint32(count))
		for i, class := range dump.classes.all {
			place := shared.place(shared.fingerprintOf(class), class)
			dump.classes.all[i] = shared.all[place]
		}
	}
	x.link(count)
	return x
}

// link sorts the records by the hash of their ids, which is in the upper half of a key, and the number in the lower.
func (x *Index) link(count int) {
	const half = 32
	keys := make([]uint64, count)
	seed := maphash.MakeSeed()
	for number := range keys {
		_, a := x.at(uint32(number))
		keys[number] = maphash.String(seed, a.ID)<<half | uint64(number)
	}
	slices.Sort(keys)
	x.next = make([]uint32, count)
	x.follows = make([]bool, count)
	for i := 1; i < count; i++ {
		if keys[i-1]>>half == keys[i]>>half {
			x.next[uint32(keys[i-1])] = uint32(keys[i])
			x.follows[uint32(keys[i])] = true
		}
	}
}

func (x *Index) locate(number uint32) (_ *Records, place uint32) {
	dump := sort.Search(len(x.ends), func(i int) bool { return x.ends[i] > number })
	if dump > 0 {
		number -= x.ends[dump-1]
	}
	return x.dumps[dump], number
}

func (x *Index) at(number uint32) (name string, a Allocation) {
	dump, place := x.locate(number)
	return dump.at(place)
}

// prefetch reads both ends of a batch of records' classes, to bring them into the cache.
func (x *Index) prefetch(first uint32) {
	dump, place := x.locate(first)
	for end := min(place+batchRows, uint32(dump.Len())); place < end; place++ {
		class := dump.classAt(place)
		x.prefetched += len(class.Cluster) + int(class.Accelerators)
	}
}

// Jobs yields each job once, about in the order of the records, since that is how they lie in memory.
// What it yields holds until the next.
func (x *Index) Jobs() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		var job Job
		var alike []Allocation
		var names []named
		for first, follows := range x.follows {
			if first%batchRows == 0 {
				x.prefetch(uint32(first))
			}
			if follows {
				continue
			}
			alike = alike[:0]
			names = names[:0]
			for number := uint32(first); number != 0 || len(alike) == 0; number = x.next[number] {
				name, a := x.at(number)
				alike = append(alike, a)
				names = append(names, named{a.ID, a.Start, name})
			}
			if len(alike) > 1 {
				alike = Distinct(alike)
				slices.SortStableFunc(alike, func(a, b Allocation) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Cluster, b.Cluster)) })
			}
			for left := alike; len(left) > 0; left = left[len(job.Allocations):] {
				job = Job{Name: nameOf(names, &left[0]), Allocations: left[:countRequeued(left)]}
				if !yield(&job) {
					return
				}
			}
		}
	}
}

type named struct {
	id    string
	start event.Time
	name  string
}

func nameOf(names []named, a *Allocation) (name string) {
	for _, n := range names {
		if n.id == a.ID && n.start == a.Start {
			name = max(name, n.name)
		}
	}
	return cmp.Or(name, a.ID)
}

// resubmitWithin is how soon after its end a requeued job is submitted again. An id that has wrapped around comes later.
const resubmitWithin = time.Hour

// countRequeued counts the first allocations that are one job's.
func countRequeued(all []Allocation) int {
	for i := 1; i < len(all); i++ {
		before := &all[i-1]
		a := &all[i]
		isLate := before.Ending != Running && a.Submitted.Sub(before.End) > resubmitWithin
		if a.ID != before.ID || a.Cluster != before.Cluster || before.Ending == Completed || isLate {
			return i
		}
	}
	return len(all)
}
