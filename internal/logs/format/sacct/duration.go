package sacct

import (
	"regexp"
	"strconv"
	"time"

	"chiphours/internal/human"
	"chiphours/internal/logs/format"
)

// durationShape is Slurm's [D-][HH:]MM:SS, and what a spreadsheet or a data frame makes of it:
// 126:00:00, 1:02:03 PM, 1 days 02:00:00.
var durationShape = regexp.MustCompile(`^(?:(\d{1,3})(?:-| days?,? ))?(?:(\d{1,4}):)?(\d\d):(\d\d)(?: ([AP]M))?$`)

// parseDuration also reads whole seconds.
func (h *header) parseDuration(text string) (d time.Duration, known bool) {
	if text == "" || text == "00:00:00" { // as Suspended is for nearly every job
		return 0, text != ""
	}
	if seconds, err := strconv.ParseUint(text, 10, 27); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	m := durationShape.FindStringSubmatch(text)
	if m == nil {
		return parseFormattedSeconds(text)
	}
	hours := m[2]
	halfOfDay := m[5]
	if hours == "" && h.quotes { // a spreadsheet's 10:30 has lost its seconds, not its hours
		return 0, false
	}
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.Atoi(m[i+1])
		d += time.Duration(n) * unit
	}
	const halfDay = 12 * time.Hour
	switch halfOfDay {
	case "AM":
		d %= halfDay
	case "PM":
		d = d%halfDay + halfDay
	}
	return d, true
}

// parseFormattedSeconds reads 3,723 or 3723.0, and refuses a fraction of a day such as 0.125.
func parseFormattedSeconds(text string) (d time.Duration, known bool) {
	seconds, err := strconv.ParseUint(plainNumber(text), 10, 27)
	if err != nil || seconds > 0 && text[0] == '0' {
		return 0, false
	}
	return time.Duration(seconds) * time.Second, true
}

// unreadDurations counts the records that lack a figure because a duration of theirs could not be read.
type unreadDurations struct{ count, firstLine int }

func (u *unreadDurations) add(line int) {
	if u.count == 0 {
		u.firstLine = line
	}
	u.count++
}

func (u *unreadDurations) warn(result *format.Result, file, lost string) {
	if u.count > 0 {
		result.Warn("%s:%d: a duration is not of the form [D-]HH:MM:SS, so %s may be missing from %s; "+
			"keep the file out of spreadsheets", file, u.firstLine, lost, human.Plural(u.count, "record"))
	}
}

// readDurations follows readTimes.
func (t *table) readDurations(r *record) {
	elapsed := t.cells.at(t.elapsed)
	suspended := t.cells.at(t.suspended)
	r.elapsed, r.showsElapsed = t.parseDuration(elapsed)
	r.Suspended, r.showsSuspended = t.parseDuration(suspended)
	if r.stage == running {
		r.limit, _ = t.parseDuration(t.cells.at(t.limit))
	}
	hasBothEnds := isTime(t.cells.at(t.start)) && isTime(t.cells.at(t.end))
	needsElapsed := !hasBothEnds || !r.showsSuspended
	lacksElapsed := elapsed != "" && !r.showsElapsed && needsElapsed
	showsShortfall := hasBothEnds && r.showsElapsed
	lacksSuspended := suspended != "" && !r.showsSuspended && !showsShortfall
	if lacksElapsed || lacksSuspended {
		t.unread.add(r.Line)
	}
}
