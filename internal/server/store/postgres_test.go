//go:build integration

package store_test

import (
	"sync"
	"testing"

	"chiphours/internal/server/store"
	"chiphours/internal/server/store/postgres"
	"chiphours/internal/testenv/pgtest"
)

func TestIntegrationPostgreSQL(t *testing.T) {
	server := pgtest.Start(t)
	// The store must not depend on the database's defaults.
	server.SQL("ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'repeatable read'")
	empty := func(t *testing.T) database {
		server.SQL("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
		return database{
			connect: func() (*store.Store, error) { return postgres.Open(t.Context(), server.URL()) },
			execute: func(statement string) { server.SQL(statement) },
		}
	}
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
	t.Run("servers can start together", func(t *testing.T) {
		d := empty(t)
		var starting sync.WaitGroup
		for range 3 {
			starting.Go(func() {
				if s, err := d.connect(); err != nil || s.Close() != nil {
					t.Error(err)
				}
			})
		}
		starting.Wait()
	})
}
