package infer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"chiphours/internal/event"
	"chiphours/internal/stamp"
)

// spelling is a way to write a time that is not found by itself, since other numbers could pass for it.
type spelling struct {
	pattern *regexp.Regexp
	// orders are the strptime fields that its runs of digits may be, likeliest first.
	orders []string
}

const timeOfDay = `\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?`

func spelt(pattern string, orders ...string) spelling {
	return spelling{regexp.MustCompile(`(?:^|[^\d/.-])(` + pattern + `)(?:$|[^\d])`), orders}
}

var spellings = []spelling{
	spelt(`20\d\d\D\d\d?\D\d\d?\D{1,4}\d\d?[-_.:]\d\d?[-_.:]\d\d?(?:[.,:]\d+)?`, "Y m d H M S"),
	spelt(`20\d{6}[-_T ]\d{6}`, "Ymd HMS"),
	spelt(timeOfDay+`,? 20\d\d[-/.]\d\d?[-/.]\d\d?`, "H M S Y m d"),
	spelt(timeOfDay+`,? \d\d?[-/.]\d\d?[-/.]20\d\d`, "H M S m d Y", "H M S d m Y"),
	spelt(`\d\d-\d\d-\d\d[ _T|@-]+`+timeOfDay, "y m d H M S", "d m y H M S", "m d y H M S"),
	spelt(`\d\d?[/.]\d\d?[/.]\d\d,?[ _|@-]+`+timeOfDay, "m d y H M S", "d m y H M S", "y m d H M S"),
	spelt(`\d\d[-/.]\d\d,?[ _|@-]`+timeOfDay, "m d H M S", "d m H M S"),
	spelt(`\d{6} `+timeOfDay, "ymd H M S"),
	spelt(`[01]\d[0-3]\d[ _]`+timeOfDay, "md H M S"),
	spelt(`\d\d:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?|\d:\d\d:\d\d ?[AP]M`, "H M S"),
	spelt(`20\d\d[-/.]\d\d[-/.]\d\d[ _T-]\d\d:\d\d`, "Y m d H M"),
}

// wallClock is a profile's time_match and time_format.
type wallClock struct {
	match  *regexp.Regexp
	format string
	layout *stamp.Layout
	noDate bool
	caveat string
}

// headBytes is how far into a message its own timestamp is expected to end.
const headBytes = 96

// timeOf returns a line's timestamp, or zero. The clock may be nil.
func (c *wallClock) timeOf(line Line) event.Time {
	if c == nil {
		s, _ := stamp.Find(line.Whole[:min(len(line.Whole), len(line.Whole)-len(line.Message)+headBytes)])
		return s.Time()
	}
	found := c.match.FindSubmatch(line.Message)
	if found == nil {
		return 0
	}
	s, _ := c.layout.Parse(string(found[1])) // a line with no time has zero
	return s.Time()
}

// judge returns how long a clock takes over some lines, and whether it dates nearly all and goes forward.
func (c *wallClock) judge(lines []Line, places []int) (span time.Duration, fits bool) {
	var dated, falls int
	var last event.Time
	for _, i := range places {
		at := c.timeOf(lines[i])
		if at == 0 {
			continue
		}
		switch change := at.Sub(last); {
		case dated == 0:
		case change < -time.Minute:
			if !c.wraps(-change) {
				falls++
			}
			span += change.Abs() % (365 * day)
		default:
			span += max(change, 0)
		}
		dated++
		last = at
	}
	datesNearlyAll := 10*dated >= 9*len(places)
	// One line may be out of order even in a short log.
	hasOneStray := c != nil && !c.noDate && falls == 1
	goesForward := c == nil || seldom*falls <= dated || hasOneStray
	return span, datesNearlyAll && goesForward && span > 0
}

const (
	day = 24 * time.Hour
	// wrapsFrom is the least fall of a time of day that is taken for midnight, or for noon on a clock of twelve hours.
	wrapsFrom = 4 * time.Hour
	// newYearFrom is the least fall of a date with no year that is taken for New Year.
	newYearFrom = 300 * day
)

// wraps reports whether a fall is the clock's own. The clock may be nil.
func (c *wallClock) wraps(fall time.Duration) bool {
	if c == nil {
		return false
	}
	if c.noDate {
		return fall > wrapsFrom
	}
	hasYear := strings.Contains(strings.ToLower(c.format), "%y")
	return !hasYear && fall > newYearFrom
}

// findClock reports whether a template's lines have timestamps. The clock is nil if they are found by themselves.
func (l *log) findClock(t *template) (c *wallClock, found bool) {
	const tried = 200
	places := spread(t.lines, tried)
	if _, fits := c.judge(l.lines, places); fits {
		return nil, true
	}
	for _, s := range spellings {
		for _, where := range s.pattern.FindAllSubmatchIndex(t.example, 3) {
			if c = l.bestOrder(t, s, where[2], where[3], places); c != nil {
				return c, true
			}
		}
	}
	return nil, false
}

// markStamp finds the field that a clock with no date reads. The clock may be nil.
func (t *template) markStamp(c *wallClock) {
	if c == nil {
		return
	}
	found := c.match.FindSubmatchIndex(t.example)
	if found == nil {
		return
	}
	for _, f := range t.fields {
		if from := t.tokens[f.token].from; from >= found[2] && from < found[3] && !f.isStamp {
			f.isStamp = true
			t.counted = nil
		}
	}
}

var digits = regexp.MustCompile(`\d+`)

// bestOrder returns the reading of a spelling by which the lines take least time: a day that is read as a month leaps.
func (l *log) bestOrder(t *template, s spelling, from, to int, places []int) (best *wallClock) {
	label := splitWords(string(t.example[max(from-len("remaining time: "), 0):from]))
	if nearest := label[max(len(label)-2, 0):]; forecastWords.has(nearest) || sinceWords.has(nearest) {
		return nil
	}
	text := string(t.example[from:to])
	match := l.pastCutStamp(regexp.MustCompile(clockPattern(t.example, from, text)))
	first := l.lines[t.first()]
	var shortest, shortestOverall time.Duration
	for _, order := range s.orders {
		if !l.allows(order) {
			continue
		}
		c := &wallClock{match: match, format: clockFormat(text, order), noDate: !strings.Contains(order, "d")}
		var err error
		if c.layout, err = stamp.CompileLayout(c.format); err != nil {
			continue
		}
		span, fits := c.judge(l.lines, places)
		// The template's lines may all be of one day, and yet the log's are not.
		overall, _ := c.judge(l.lines, l.firstAndLastLines())
		longer := cmp.Or(cmp.Compare(span, shortest), cmp.Compare(overall, shortestOverall))
		switch {
		case !fits || c.noDate && l.fallsWithCount(t, c):
		case best == nil || longer < 0:
			best = c
			shortest = span
			shortestOverall = overall
		case longer == 0 && best.caveat == "" && c.timeOf(first) != best.timeOf(first):
			best.caveat = fmt.Sprintf("its dates were read as %s, but could be %s (say which with --date-order); "+
				"no duration depends on that", best.format, c.format)
		}
	}
	return best
}

// firstAndLastLines returns those of each template, in order.
func (l *log) firstAndLastLines() (places []int) {
	for _, t := range l.templates {
		places = append(places, t.first(), t.last())
	}
	slices.Sort(places)
	return places
}

// pastCutStamp keeps a clock's pattern from a first line that has lost its first digit, as tail -c may leave it.
func (l *log) pastCutStamp(match *regexp.Regexp) *regexp.Regexp {
	startsWithOneDigit := func(line Line) bool { return runEnd(line.Message, 0, isDigit) == 1 }
	if startsWithOneDigit(l.lines[0]) && !slices.ContainsFunc(l.lines[1:], startsWithOneDigit) {
		const group = `^[ -/:-~]*(?P<time>`
		return regexp.MustCompile(strings.Replace(match.String(), group, group+`\d`, 1))
	}
	return match
}

// allows reports whether an order of fields agrees with the user's order of day and month.
func (l *log) allows(order string) bool {
	dayFirst := strings.Contains(order, "d m")
	yearFirst := strings.Contains(strings.ToLower(order), "y m")
	isOpen := (dayFirst || strings.Contains(order, "m d")) && !yearFirst
	return l.order == "" || !isOpen || dayFirst == (l.order == stamp.DayFirst)
}

// fallsWithCount tells a length, or a time since the epoch began, from a time of day.
func (l *log) fallsWithCount(t *template, c *wallClock) bool {
	const tried = 400
	var rises, falls int
	var last event.Time
	passesMidnight := false
	for _, i := range t.lines[:min(len(t.lines), tried)] {
		at := c.timeOf(l.lines[i])
		switch change := at.Sub(last); {
		case change > 0:
			rises++
		case change == 0 || at == 0:
		case c.wraps(-change):
			passesMidnight = true
		default:
			falls++
		}
		last = at
	}
	beginsAgainAtZero := falls > 0 && last.UTC().Hour() == 0 && !passesMidnight
	return beginsAgainAtZero || seldom*falls > rises || rises < 2
}

// clockPattern matches the like of a timestamp's text, after the same kind of text as in the example.
func clockPattern(example []byte, from int, text string) string {
	pattern := digits.ReplaceAllLiteralString(regexp.QuoteMeta(text), `\d+`)
	pattern = `(?P<time>` + strings.NewReplacer("AM", "[AP]M", "PM", "[AP]M").Replace(pattern) + `)`
	before := example[:from]
	if !digits.Match(before) {
		return `^[ -/:-~]*` + pattern
	}
	const context = 6
	before = before[max(len(before)-context, 0):]
	if last := digits.FindAllIndex(before, -1); last != nil {
		before = before[last[len(last)-1][1]:]
	}
	return regexp.QuoteMeta(strings.ToValidUTF8(string(before), "")) + pattern
}

// clockFormat puts a strptime field in the place of each run of digits.
func clockFormat(text, order string) string {
	fields := strings.Fields(order)
	fraction := len(digits.FindAllString(text, -1)) > len(fields)
	twelveHours := strings.Contains(text, "M")
	afterSeconds := false
	format := digits.ReplaceAllStringFunc(text, func(string) string {
		if afterSeconds && fraction || len(fields) == 0 {
			fraction = false
			return "%f"
		}
		var layout string
		for _, letter := range fields[0] {
			if letter == 'H' && twelveHours {
				letter = 'I'
			}
			layout += "%" + string(letter)
		}
		afterSeconds = fields[0] == "S"
		fields = fields[1:]
		return layout
	})
	return strings.NewReplacer("AM", "%p", "PM", "%p").Replace(format)
}

func (c *wallClock) hasSeconds() bool { return strings.Contains(c.format, "%S") }
