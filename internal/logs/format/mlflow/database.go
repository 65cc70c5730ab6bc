package mlflow

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"

	_ "modernc.org/sqlite" // the driver

	"chiphours/internal/human"
	"chiphours/internal/logs/format"
)

// Database is the format of SQLite files. Those that are not MLflow's are passed over.
var Database = format.Format{
	Holds: format.Events, About: "a database, for chiphours report if it is MLflow's", New: format.Whole(readDatabase),
	Bid: format.BidIf(func(head []byte) bool { return bytes.HasPrefix(head, []byte("SQLite format 3\x00")) }),
}

var (
	errNoFile  = errors.New("it is a database that is compressed or piped; give the plain file")
	errOtherDB = errors.New("it is a database, but not MLflow's")
	errNoRuns  = errors.New("it is an MLflow database with no runs")
)

// open only reads. With immutable, it takes no locks and makes no files either, so it may not see the latest writes.
func open(path string, immutable bool) (*sql.DB, error) {
	settings := url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}}
	if immutable {
		settings.Set("immutable", "1")
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
}

// hasTables looks at a database without disturbing it, as it may be any program's.
func hasTables(path string) (bool, error) {
	db, err := open(path, true)
	if err != nil {
		return false, err
	}
	defer db.Close() //nolint:errcheck // it was only read
	var found int
	err = db.QueryRow(`SELECT count(*) FROM sqlite_master
		WHERE type = 'table' AND name IN ('runs', 'metrics') AND sql LIKE '%run_uuid%'`).Scan(&found)
	return found == 2, err
}

func readDatabase(text format.Text) (result format.Result, err error) {
	if text.Path == "" || text.Compressed {
		return result, format.NotALogError{Reason: errNoFile}
	}
	result.Beside.Note(text.Path + "-wal")
	isMLflows, err := hasTables(text.Path)
	if err != nil {
		// It may have held runs. But it may be any program's, so it must not spoil its folder.
		result.Warn("%s was left out: it is a database that is damaged or cut short: %v", text.File, err)
		return result, nil
	}
	if !isMLflows {
		return result, format.NotALogError{Reason: errOtherDB}
	}
	db, err := open(text.Path, false)
	if err != nil {
		return result, err
	}
	defer db.Close() //nolint:errcheck // it was only read
	runs, deleted, err := readRuns(db)
	if err != nil {
		return result, fmt.Errorf("reading MLflow's runs: %w", err)
	}
	if deleted > 0 {
		result.Warn("%s: left out %s", text.File, human.Plural(deleted, "deleted run"))
	}
	for _, r := range runs {
		// One run at a time, since MLflow cannot write while a query lasts.
		if err := r.query(db); err != nil {
			return result, fmt.Errorf("reading MLflow's metrics: %w", err)
		}
		s, noSteps := r.segment(text)
		*r = run{}
		if s == nil {
			continue
		}
		if noSteps != "" {
			s.Warnings = []string{fmt.Sprintf("%s: %s: %s", text.File, s.NameHint, noSteps)}
		}
		result.Segments = append(result.Segments, s)
	}
	if result.IsEmpty() && deleted == 0 {
		return result, format.NotALogError{Reason: errNoRuns}
	}
	return result, nil
}

func readRuns(db *sql.DB) (runs []*run, deleted int, err error) {
	rows, err := db.Query(`SELECT run_uuid, coalesce(name, ''), coalesce(status, ''),
		coalesce(start_time, 0), coalesce(end_time, 0), lifecycle_stage IS 'deleted'
		FROM runs ORDER BY start_time, run_uuid`)
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	for rows.Next() {
		r := &run{}
		var start, end int64
		var isDeleted bool
		if err := rows.Scan(&r.id, &r.name, &r.status, &start, &end, &isDeleted); err != nil {
			return nil, 0, err
		}
		r.start = fromMilliseconds(start)
		r.end = fromMilliseconds(end)
		if isDeleted {
			deleted++
		} else {
			runs = append(runs, r)
		}
	}
	return runs, deleted, rows.Err()
}

func (r *run) query(db *sql.DB) error {
	rows, err := db.Query(`SELECT key, coalesce(timestamp, 0), step, value, is_nan FROM metrics WHERE run_uuid = ?`, r.id)
	if err != nil {
		return err
	}
	defer rows.Close()
	keys := map[string]string{}
	for rows.Next() {
		var key string
		var milliseconds, step int64
		var value float64
		var isNaN bool
		if err := rows.Scan(&key, &milliseconds, &step, &value, &isNaN); err != nil {
			return err
		}
		if !r.probe.Keeps(key) {
			continue
		}
		if keys[key] == "" {
			keys[key] = key // one copy for all its points
		}
		switch {
		case isNaN:
			value = math.NaN()
		case math.Abs(value) == math.MaxFloat64: // as MLflow stores an infinity
			value *= math.Inf(1)
		}
		r.add(keys[key], milliseconds, step, value)
	}
	return rows.Err()
}
