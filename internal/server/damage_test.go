package server_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"chiphours/internal/server/store/sqlite"
	"chiphours/internal/testenv"
)

// column is a stored value of the first segment, and the job "hurt" is that segment.
type column struct{ table, name, where string }

var (
	blockColumn    = column{"chiphours_blocks", "data", "segment = 1 AND version = 1"}
	readingsColumn = column{"chiphours_readings", "data", "segment = 1 AND version = 1"}
	identityColumn = column{"chiphours_segments", "identity", "id = 1"}
	summaryColumn  = column{"chiphours_segments", "summary", "id = 1"}
)

func (s *site) hurtLines(lines string) string {
	return strings.ReplaceAll(lines, `"job": "hurt"`, `"job": "hurt", "segment": "k"`)
}

func (s *site) statistics(job string, at int) string {
	return s.line(job, at, fmt.Sprintf(`"type": "worker_stats", "rank": %d, "stats": {"gc_seconds": %v}`, at, rand.Float64()))
}

// newHurtSite has the jobs "hurt" and "well". It returns the bits of a value, and a way to restart with some flipped.
func newHurtSite(t *testing.T, c column) (s *site, bits int, flip func(bits ...int)) {
	s = newSite(t)
	s.now = 200
	const described = `{"chiphours": 1, "type": "segment", "segment": "k", "job": "hurt", "named": true}` + "\n"
	wait := s.line("hurt", 0, `"type": "placement", "source": "slurm", "id": "7", "seconds": 5`)
	s.send(described + s.hurtLines(s.completed("hurt")+s.statistics("hurt", 50)+wait))
	s.send(s.completed("well") + s.statistics("well", 50))
	db, err := sql.Open("sqlite", filepath.Join(s.folder, sqlite.FileName)+"?_pragma=synchronous(OFF)")
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, db.Close()) })
	var whole []byte
	testenv.Must(t, db.QueryRow("SELECT "+c.name+" FROM "+c.table+" WHERE "+c.where).Scan(&whole))
	return s, 8 * len(whole), func(bits ...int) {
		value := append([]byte{}, whole...)
		for _, bit := range bits {
			value[bit/8] ^= 1 << (bit % 8)
		}
		_, err := db.Exec("UPDATE "+c.table+" SET "+c.name+" = ? WHERE "+c.where, value)
		testenv.Must(t, err)
		s.restart()
	}
}

func TestNoFlippedBitGivesAWrongFigure(t *testing.T) {
	for c, want := range map[column]struct {
		path   string
		status int
	}{
		blockColumn:    {"/api/v1/jobs/hurt", http.StatusInternalServerError},
		readingsColumn: {"/api/v1/jobs/hurt/workers", http.StatusInternalServerError},
		identityColumn: {"/api/v1/jobs/hurt", http.StatusOK},
		summaryColumn:  {"/api/v1/jobs/hurt", http.StatusOK},
	} {
		s, bits, flip := newHurtSite(t, c)
		body := "hurt (id-1) is damaged"
		if want.status == http.StatusOK {
			body = s.call("GET "+want.path, "").Body.String()
		}
		for bit := 0; bit < bits && !t.Failed(); bit += 1 + bit/16 {
			flip(bit)
			s.require(want.status, body, "GET "+want.path, "")
		}
	}
}

func TestADamagedJobIsNamedAndHarmsNoOther(t *testing.T) {
	for name, test := range map[string]struct {
		column
		job string
		// lacking are the answers that must name it.
		lacking []string
	}{
		"a block":     {blockColumn, "hurt", []string{"/", "/?label=team=other"}},
		"an identity": {identityColumn, "damaged-1", []string{"/"}},
		"readings":    {readingsColumn, "hurt", []string{"/workers", "/placement", "/api/v1/placement", "/api/v1/readings"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, _, flip := newHurtSite(t, test.column)
			flip(100, 110)
			for _, path := range test.lacking {
				s.shows(path, test.job+" (id-1) is damaged")
			}
			if test.column != readingsColumn {
				s.shows("/api/v1/jobs", `"damaged":[{"id":"id-1","job":"`+test.job+`"}]`)
			}
			for _, path := range []string{"/", "/workers", "/api/v1/jobs", "/api/v1/readings", "/jobs/well"} {
				s.shows(path, "well")
			}
			s.shows("/metrics", "chiphours_store_up 1", `job_name="well"`, `chiphours_damaged_job{job_name="`+test.job+`"} 1`)
			s.shows("/healthz", "ok")
			s.require(http.StatusInternalServerError, "is damaged", "GET /api/v1/jobs/id-1/events", "")

			s.requireStatus(http.StatusNoContent, "DELETE /api/v1/jobs/"+test.job, "", asAdmin)
			for _, path := range append(test.lacking, "/metrics") {
				if text := s.call("GET "+path, "").Body.String(); strings.Contains(text, "is damaged") {
					t.Errorf("%s still tells of damage", path)
				}
			}
		})
	}
}

// Packing, compaction and retractions read what is stored, in a commit that other jobs share.
func TestDamageStopsNoWrite(t *testing.T) {
	for _, c := range []column{blockColumn, readingsColumn, identityColumn, summaryColumn} {
		s, _, flip := newHurtSite(t, c)
		flip(100, 110)
		for i := range 70 {
			lines := s.line("hurt", 30, `"type": "checkpoint_save", "step": 0, "retract": true`)
			for k := range 200 * (i % 2) {
				if c == readingsColumn {
					lines += s.statistics("hurt", 200*i+k) + s.statistics("hurt", 200*i+k+200)
				}
			}
			for range 600 * (i / 64) {
				if c == blockColumn {
					lines += s.line("hurt", 30, fmt.Sprintf(`"type": "warning", "text": "%x"`, noise(400)))
				}
			}
			s.send(s.hurtLines(lines) + s.line("well", 100+i, `"type": "heartbeat"`))
		}
		s.shows("/api/v1/jobs/well", `"productive_steps":8`)
	}
}

func noise(length int) []byte {
	data := make([]byte, length)
	for i := range data {
		data[i] = byte(rand.Uint32())
	}
	return data
}
