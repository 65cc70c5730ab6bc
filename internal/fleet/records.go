package fleet

import (
	"strings"
	"time"

	"chiphours/internal/event"
)

// Records holds the allocations of one file, in 24 bytes each and their texts. Its zero value is ready for use, and nil is empty.
type Records struct {
	chunks  []*chunk
	classes classes
	// unplaced has the classes of the last rows.
	unplaced []unplaced
	// running are the places of those that have not been given their dump's time.
	running []uint32
}

// A chunk keeps the texts of its rows in one string, so that there is no object for each.
type chunk struct {
	rows []row
	text strings.Builder
}

type unplaced struct {
	key   fingerprint
	class Class
}

// batchRows is how many rows' classes are looked up in one loop. Each is likely a cache miss, and so they overlap.
const batchRows = 64

const chunkRows = 1 << 12

// A row has its times in Unix seconds, as a scheduler gives them. With no pointers, it costs the collector nothing.
type row struct {
	// class is an index into the classes.
	class                 uint32
	submitted, start, end uint32
	// The id, name and failed node lie at the offset in that order, and the nodes fill the rest up to the next row's.
	offset                          uint32
	idBytes, nameBytes, failedBytes uint8
	ending                          Ending
}

// Len counts the allocations.
func (r *Records) Len() int {
	if r == nil || len(r.chunks) == 0 {
		return 0
	}
	return (len(r.chunks)-1)*chunkRows + len(r.chunks[len(r.chunks)-1].rows)
}

// Add copies all that it keeps.
func (r *Records) Add(name string, a Allocation) {
	if r.Len()%chunkRows == 0 {
		r.chunks = append(r.chunks, &chunk{})
		if full := len(r.chunks) - 2; full >= 0 {
			r.chunks[full+1].rows = make([]row, 0, chunkRows)
			r.chunks[full+1].text.Grow(r.chunks[full].text.Len() * 17 / 16)
		}
	}
	if a.Ending == Running {
		r.running = append(r.running, uint32(r.Len()))
	}
	c := r.chunks[len(r.chunks)-1]
	added := row{
		submitted: toSeconds(a.Submitted), start: toSeconds(a.Start), end: toSeconds(a.End),
		offset: uint32(c.text.Len()), ending: a.Ending,
	}
	write := func(text string) uint8 {
		const most = 255
		if len(text) > most {
			text = strings.ToValidUTF8(text[:most], "")
		}
		c.text.WriteString(text)
		return uint8(len(text))
	}
	added.idBytes = write(a.ID)
	added.nameBytes = write(name)
	added.failedBytes = write(a.FailedNode)
	c.text.WriteString(a.Nodes)
	c.rows = append(c.rows, added)
	r.unplaced = append(r.unplaced, unplaced{r.classes.fingerprintOf(a.Class), *a.Class})
	if len(r.unplaced) == batchRows {
		r.placeClasses()
	}
}

func (r *Records) placeClasses() {
	first := r.Len() - len(r.unplaced)
	for i := range r.unplaced {
		u := &r.unplaced[i]
		r.chunks[(first+i)/chunkRows].rows[(first+i)%chunkRows].class = r.classes.place(u.key, &u.class)
	}
	r.unplaced = r.unplaced[:0]
}

func toSeconds(t event.Time) uint32   { return uint32(t / event.Time(time.Second)) }
func fromSeconds(s uint32) event.Time { return event.Time(s) * event.Time(time.Second) }

// EndDump takes the latest instant in the dump whose rows were added last, up to which those that run count.
func (r *Records) EndDump(latest event.Time) {
	for _, place := range r.running {
		stored := &r.chunks[place/chunkRows].rows[place%chunkRows]
		stored.end = max(stored.start, toSeconds(latest))
	}
	r.running = nil
}

// Finish is for after the last Add. In a file with no accelerators at all, none are known.
func (r *Records) Finish(hasAccelerators bool) {
	r.placeClasses()
	r.unplaced = nil
	for _, class := range r.classes.all {
		if !hasAccelerators {
			class.Accelerators = UnknownCount
		}
	}
	r.classes = classes{all: r.classes.all}
}

func (r *Records) classAt(place uint32) *Class {
	return r.classes.all[r.chunks[place/chunkRows].rows[place%chunkRows].class]
}

func (r *Records) at(place uint32) (name string, a Allocation) {
	c := r.chunks[place/chunkRows]
	i := int(place % chunkRows)
	stored := &c.rows[i]
	text := c.text.String()
	if i+1 < len(c.rows) {
		text = text[:c.rows[i+1].offset]
	}
	text = text[stored.offset:]
	a = Allocation{Class: r.classes.all[stored.class], Submitted: fromSeconds(stored.submitted), Ending: stored.ending}
	a.Interval = event.Interval{Start: fromSeconds(stored.start), End: fromSeconds(stored.end)}
	a.ID = text[:stored.idBytes]
	text = text[stored.idBytes:]
	name = text[:stored.nameBytes]
	text = text[stored.nameBytes:]
	a.FailedNode = text[:stored.failedBytes]
	a.Nodes = text[stored.failedBytes:]
	return name, a
}
