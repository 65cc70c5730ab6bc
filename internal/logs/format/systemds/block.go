package systemds

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chiphours/internal/textio"
	"chiphours/internal/workers"
)

// block is the lines under one title.
type block struct {
	workers.Snapshot
	line      int
	federated bool
	// prefix is what a launcher put before the title, with its digits as zeros.
	prefix string
	// strangers counts the lines in a row that are no statistics.
	strangers int

	inTable, pastTable bool
	// The table's names begin at nameColumn, and lastPart is the length of the latest line's.
	nameColumn, lastPart, widest int
}

const (
	// maxStrangers allows for log lines that other threads print into a block.
	maxStrangers = 30
	maxStats     = 400
)

var digits = regexp.MustCompile(`\d`)

func newBlock(prefix string, line int) *block {
	// Nothing shows whether the table had more rows than were printed.
	return &block{
		Snapshot: workers.Snapshot{Process: workers.Process{Role: workers.Worker}, Stats: map[string]float64{}, Cut: true},
		line:     line, prefix: digits.ReplaceAllString(prefix, "0"),
	}
}

var (
	figureLine = regexp.MustCompile(`^\s*([A-Za-z][^:(]*?)\s*(?:\(([^)]*)\))?\s*:\s*(\d[\d.,/E-]*?)\s*(secs?|Bytes)?\.?\s*$`)
	tableTitle = regexp.MustCompile(`^\s*#\s+Instruction\s+Time\(s\)\s+Count`)
	// A time has three decimals, and its thousands are grouped as the locale has it.
	tableRow = regexp.MustCompile(`^\s*(\d+)\s+(\S+)\s+(\d[\d.,'’ \x{a0}\x{202f}]*[.,]\d{3})\s+(\d+)(?:\s.*)?$`)
)

// take reports whether the block may go on.
func (b *block) take(line string, number int) bool {
	if n := len(b.prefix); len(line) >= n && digits.ReplaceAllString(line[:n], "0") == b.prefix {
		line = line[n:]
	}
	b.strangers++
	if tableTitle.MatchString(line) && !b.pastTable {
		b.inTable = true
		b.pastTable = true
		b.strangers = 0
	} else if b.inTable && b.takeRow(line) {
		b.strangers = 0
	} else if line = strings.ReplaceAll(line, "\u00a0", " "); b.takeFigures(line) {
		b.strangers = 0
	} else if line = strings.TrimSpace(line); strings.HasPrefix(line, "Cache ") && !strings.HasPrefix(line, "Cache memory") || strings.HasPrefix(line, "Total J") {
		b.Error = cmp.Or(b.Error, fmt.Sprintf(":%d: the line's figures cannot be read", number))
	}
	return b.strangers < maxStrangers
}

func (b *block) takeRow(line string) bool {
	m := tableRow.FindStringSubmatchIndex(line)
	if m == nil { // a name that fills its column may go on below
		const leastWrap = 30
		rest := strings.Fields(line)
		if len(rest) == 0 || len(b.Hitters) == 0 || b.strangers > 1 || b.lastPart < max(b.widest, leastWrap) || strings.Index(line, rest[0]) != b.nameColumn {
			return false
		}
		last := &b.Hitters[len(b.Hitters)-1]
		last.Name = textio.Clip(last.Name+rest[0], textio.MaxNameBytes)
		b.lastPart = len(rest[0])
		return true
	}
	if line[m[2]:m[3]] != strconv.Itoa(len(b.Hitters)+1) {
		return false
	}
	milliseconds, _ := strconv.ParseFloat(strings.Join(digits.FindAllString(line[m[6]:m[7]], 18), ""), 64)
	count, _ := strconv.ParseUint(line[m[8]:m[9]], 10, 63)
	b.nameColumn = m[4]
	b.lastPart = m[5] - m[4]
	b.widest = max(b.widest, m[5]-m[4])
	b.Hitters = append(b.Hitters, workers.Hitter{Name: textio.Clip(line[m[4]:m[5]], textio.MaxNameBytes), Seconds: milliseconds / 1000, Count: float64(count)})
	return true
}

// takeFigures reads a line such as "Cache writes (Li/WB/FS/HDFS): 0/2/0/1.", whose parentheses name its values.
func (b *block) takeFigures(line string) bool {
	m := figureLine.FindStringSubmatch(line)
	if m == nil || strings.HasSuffix(m[1], "%") || b.pastTable && m[1] != "Server I/O bytes" || len(b.Stats) > maxStats {
		return false
	}
	values := strings.Split(m[3], "/")
	fields := strings.FieldsFunc(strings.Replace(m[2], "ACQr/m", "ACQr/ACQm", 1), func(r rune) bool { return r == '/' || r == ',' })
	if len(values) == 1 && len(fields) <= 1 {
		fields = []string{""}
	}
	if len(fields) != len(values) {
		return false
	}
	for i, text := range values {
		value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		if err != nil || value > 1e19 {
			return false
		}
		if name := statisticName(m[1], fields[i], m[4]); workers.CheckName(name) == nil {
			b.Stats[name] = value
		}
	}
	return true
}

// names replaces the beginnings of the names that are made from a line's own words.
var names = strings.NewReplacer(
	"total_jit_compile_time", "jit", "total_jvm_gc_count", "gc_count", "total_jvm_gc_time", "gc",
	"total_elapsed_time", "elapsed", "total_compilation_time", "compilation", "total_execution_time", "execution",
	"cache_times_acqr", "cache_acquire_read", "cache_times_acqm", "cache_acquire_modify", "cache_times_rls", "cache_release", "cache_times_exp", "cache_export",
	"federated_i_o_read", "federated_read_requests", "federated_i_o_put", "federated_put_requests", "federated_i_o_get", "federated_get_requests",
	"fed_put_bytes_mat", "federated_put_matrix", "fed_put_bytes_frame", "federated_put_frame",
	"server_i_o_bytes_read", "coordinator_received_bytes", "server_i_o_bytes_written", "coordinator_sent_bytes",
	"lincache_multilvl", "lincache_multilevel",
)

var (
	tiers   = map[string]string{"mem": "memory", "li": "lineage", "lin": "lineage", "wb": "write_buffer", "fs": "disk"}
	notWord = regexp.MustCompile(`[^a-z0-9]+`)
)

func statisticName(label, field, unit string) string {
	field = strings.ToLower(strings.TrimSpace(field))
	if slices.Contains([]string{"Cache hits", "Cache writes"}, label) {
		field = cmp.Or(tiers[field], field)
	}
	name := names.Replace(strings.Trim(notWord.ReplaceAllString(strings.ToLower(label)+" "+field, "_"), "_"))
	if strings.HasPrefix(unit, "sec") {
		return strings.TrimSuffix(name, "_time") + "_seconds"
	} else if unit == "Bytes" {
		return name + "_bytes"
	}
	return name
}
