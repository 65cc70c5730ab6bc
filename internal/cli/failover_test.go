//go:build integration

package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"chiphours/internal/server/store"
	"chiphours/internal/server/store/postgres"
	"chiphours/internal/testenv"
	"chiphours/internal/testenv/pgtest"
)

func TestIntegrationNoAcknowledgedEventIsLostToAFailover(t *testing.T) {
	primary := pgtest.Start(t)
	standby := primary.StartStandby()
	// The server must wait for the standby even where the database's default is not to.
	primary.SQL("ALTER DATABASE postgres SET synchronous_commit = local")
	both := strings.Replace(primary.URL(), primary.Address, standby.Address+","+primary.Address, 1)
	servers := []*liveServer{newServer(t, "--store", both).start(), newServer(t, "--store", both).start()}
	load := startSenders(servers...)
	load.waitFor(t, 400)
	for _, server := range servers {
		server.get("/metrics") // so that each has ledgers in memory from before
	}

	primary.Crash()
	for _, server := range servers {
		if status := server.post(batchOf(9, 0)); status != http.StatusServiceUnavailable {
			t.Errorf("with no primary, the status is %d", status)
		}
	}
	standby.SQL("SELECT pg_promote()")
	load.waitFor(t, 400)
	load.stopAndCheck(t, servers...)
}

func TestIntegrationTheReleasedDumpOpensWhole(t *testing.T) {
	database := pgtest.Start(t)
	database.Restore(read(t, released+"postgres.sql"))
	requireWhole(t, newServer(t, "--store", database.URL()).start())
}

func postgresStore(t *testing.T) *store.Store {
	st, err := postgres.Open(t.Context(), pgtest.Start(t).URL())
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, st.Close()) })
	return st
}

func TestIntegrationServersOnPostgreSQLAgreeWithFiles(t *testing.T) {
	requireAgreementWithFiles(t, postgresStore(t), []int{2, 3, 0, 2})
}

func TestIntegrationServersOnPostgreSQLTellOfASuspectNodeOnce(t *testing.T) {
	requireOneNoticeOfASuspectNode(t, postgresStore(t))
}
