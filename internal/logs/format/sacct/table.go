package sacct

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"chiphours/internal/fleet/placement"
	"chiphours/internal/textio"
)

// A table reads sacct's text. Each header begins a dump, whose columns may be other than the last one's.
type table struct {
	layout
	dater   dater
	endDump func()

	cells  row
	record record
	counts counts
	// lastID is that of the last job's row, as it was written.
	lastID string
	broken brokenRow
	unread unreadDurations

	skipped                        textio.Skipped
	jobs, steps, cutIDs, cutCounts int
}

var errNoID = errors.New("the row has no job id")

func (t *table) read(text io.Reader, first *header) error {
	t.layout = newLayout(first)
	lines := textio.NewLines(text)
	var previous string
	for n := 1; lines.Next(); n++ {
		line := string(lines.Bytes())
		if n <= first.lines {
			continue
		}
		if err := t.takeLine(previous, line, lines.Number()); err != nil {
			return err
		}
		previous = line
	}
	t.dropBroken()
	return cmp.Or(t.dater.flush(), lines.Err())
}

func (t *table) takeLine(previous, line string, number int) error {
	problem := t.splitRow(line)
	if problem == nil {
		t.dropBroken()
		return t.takeRow(number)
	}
	first := t.broken.line
	switch t.mend(line) {
	case mended:
		return t.takeRow(first)
	case stillBroken:
	case unrelated:
		if !t.passOver(previous, line) && !t.holdBroken(line, number) {
			t.skipped.Add(number, problem)
		}
	}
	return nil
}

func (t *table) splitRow(line string) (err error) {
	if t.cells, err = t.fit(t.split(line, t.cells)); err != nil {
		return err
	}
	if id := cmp.Or(t.cells.at(t.id), t.cells.at(t.rawID)); id == "" || id[0] < '0' || id[0] > '9' {
		return errNoID
	}
	return nil
}

// passOver reports whether a line that is no row is empty, or is a header or the command above one.
func (t *table) passOver(previous, line string) bool {
	isRuler := ruler.MatchString(line)
	if isRuler {
		line = previous + "\n" + line
	}
	if h := findHeader([]byte(line)); h != nil {
		if len(t.dater.held) == 0 {
			t.endDump()
		}
		t.layout = newLayout(h)
		t.lastID = ""
		return true
	}
	return isRuler || strings.Trim(line, ` "`+"\t"+t.separator) == "" || strings.Contains(strings.ToLower(line), "jobid")
}

// takeRow fails only if the file cannot be trusted.
func (t *table) takeRow(line int) error {
	cells := t.cells
	id := cmp.Or(cells.at(t.id), cells.at(t.rawID))
	rawID := cells.at(t.rawID)
	if t.isStep(id) {
		t.steps++
		return nil
	}
	t.jobs++
	t.lastID = id
	id = plainNumber(id)
	rawID = plainNumber(rawID)
	for _, written := range [...]string{id, rawID} {
		if isRounded(written) {
			const problem = "line %d: a spreadsheet has rounded the job id to %s; use the file as sacct printed it"
			return fmt.Errorf(problem, line, written)
		}
	}
	// Jobs whose ids are cut to the same must stay apart.
	if strings.HasSuffix(id, "+") && (rawID == "" || strings.HasSuffix(rawID, "+")) {
		id = strings.TrimSuffix(id, "+") + "~line" + strconv.Itoa(line)
		rawID = ""
		t.cutIDs++
	}
	a := &t.record
	clear(a.stamps[:])
	a.Allocation = Allocation{
		ID: id, RawID: rawID, Name: cells.at(t.name), Line: line, ShowsEligible: t.eligible > 0,
		Cluster: cells.at(t.cluster), Account: cells.at(t.account), User: cells.at(t.user), QOS: cells.at(t.qos),
		Partition: cells.at(t.partition), Nodes: cells.at(t.nodes), FailedNode: cells.at(t.failedNode),
	}
	a.setState(cells.at(t.state))
	if err := a.readTimes(cells, &t.places); err != nil {
		t.skipped.Add(line, err)
		return nil
	}
	t.readDurations(a)
	if a.stage == untold && t.end > 0 && isTime(cells.at(t.start)) && !isTime(cells.at(t.end)) {
		a.stage = running
	}
	t.readResources(&a.Allocation)
	return t.dater.take(a)
}

// isStep goes by the id, as in 12.batch and 12.0. Where sacct has cut that, or a spreadsheet has made 12 of 12.0 or
// 12.0 of 12, it goes by what only a job has: an owner and a partition.
func (t *table) isStep(id string) bool {
	cells := t.cells
	showsOwner := t.user > 0 || t.partition > 0
	hasOwner := cells.at(t.user) != "" || cells.at(t.partition) != ""
	job, step, isDotted := strings.Cut(id, ".")
	switch {
	case isDotted && !strings.HasPrefix(step, ".."): // sacct ends a list of tasks that it cuts with three
		isNumber := plainNumber(id) != id || isRounded(id)
		return !isNumber || job == t.lastID || !hasOwner && !isRounded(id)
	case strings.HasSuffix(id, "+"):
		name := cells.at(t.name)
		return showsOwner && !hasOwner || strings.Contains(cells.at(t.rawID), ".") || name == "batch" || name == "extern"
	case id != t.lastID || !t.quotes:
		return false
	case showsOwner:
		return !hasOwner
	default:
		return t.record.contains(cells, &t.places)
	}
}

var (
	// numberShape is a whole number as a spreadsheet or a data frame may write it.
	numberShape  = regexp.MustCompile(`^(\d+|\d{1,3}(?:[,. '\x{a0}\x{202f}]\d{3})+)(?:[.,]00?)?$`)
	roundedShape = regexp.MustCompile(`^\d(?:[.,]\d+)?[eE]\+?\d+$`)
)

// plainNumber leaves any other id as it is.
func plainNumber(id string) string {
	if isAsSlurmWrites(id) {
		return id
	}
	m := numberShape.FindStringSubmatch(id)
	if m == nil {
		return id
	}
	return strings.Join(strings.FieldsFunc(m[1], func(r rune) bool { return r < '0' || r > '9' }), "")
}

func isRounded(id string) bool { return !isAsSlurmWrites(id) && roundedShape.MatchString(id) }

// isAsSlurmWrites spares nearly all ids the patterns.
func isAsSlurmWrites(id string) bool {
	for i := range len(id) {
		if c := id[i]; c < '0' || c > '9' {
			return c == '_' || c == '+' || c == '.' && i+1 < len(id) && id[i+1] >= 'a'
		}
	}
	return true
}

func (t *table) readResources(a *Allocation) {
	allocated := t.cells.at(t.allocated)
	a.Allocated = allocated != ""
	a.Requested = placement.UnknownSize
	cards, isWhole := t.counts.of(cmp.Or(allocated, t.cells.at(t.requested)))
	a.Counted = t.allocated > 0 && (isWhole || !a.Allocated)
	switch {
	case a.Allocated && !isWhole:
		t.cutCounts++
	case a.Allocated:
		a.Cards = cards
		a.Requested = cards.Whole()
	case isWhole:
		a.Requested = cards.Whole()
		a.RequestedModel = cards.Model
	}
}
