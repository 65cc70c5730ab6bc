// Package pgtest starts PostgreSQL for a test.
package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"chiphours/internal/testenv"
)

// Postgres is a PostgreSQL server of a test's own.
type Postgres struct {
	t       testing.TB
	Address string
	folder  string
	// account is who runs it; PostgreSQL refuses to run as root.
	account *syscall.Credential
	process *testenv.Process
}

func newPostgres(t testing.TB) *Postgres {
	t.Helper()
	// The test's own folder is closed to another account.
	folder, err := os.MkdirTemp("", "chiphours-postgres") //nolint:usetesting
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, os.RemoveAll(folder)) })
	p := &Postgres{t: t, Address: testenv.FreeAddress(t), folder: folder}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		testenv.Must(t, err)
		id, err := strconv.Atoi(nobody.Uid)
		testenv.Must(t, err)
		testenv.Must(t, os.Chown(folder, id, id))
		p.account = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	}
	return p
}

// Start starts an empty primary.
func Start(t testing.TB) *Postgres {
	t.Helper()
	p := newPostgres(t)
	p.Run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C", p.folder)
	p.Start()
	return p
}

// StartStandby starts a copy of p, and has every commit of p wait for it.
func (p *Postgres) StartStandby() *Postgres {
	p.t.Helper()
	standby := newPostgres(p.t)
	standby.Run("pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "--dbname="+p.URL(), "--pgdata="+standby.folder)
	standby.Start()
	p.SQL("ALTER SYSTEM SET synchronous_standby_names = '*'")
	p.SQL("SELECT pg_reload_conf()")
	testenv.Eventually(p.t, "the standby is synchronous", func() bool { return p.SQL("SELECT sync_state FROM pg_stat_replication") == "sync\n" })
	return standby
}

// URL names its one database.
func (p *Postgres) URL() string {
	return fmt.Sprintf("postgres://postgres@%s/postgres?sslmode=disable", p.Address)
}

// Start returns once the server takes connections.
func (p *Postgres) Start() {
	p.t.Helper()
	host, port, _ := net.SplitHostPort(p.Address)
	p.process = testenv.Start(p.t, p.command("postgres", "-D", p.folder, "-h", host, "-p", port, "-k", ""))
	p.t.Cleanup(p.Crash)
	testenv.Eventually(p.t, "PostgreSQL has started", func() bool {
		connection, err := pgx.Connect(p.t.Context(), p.URL())
		return err == nil && connection.Close(p.t.Context()) == nil
	})
}

// Crash ends the server and all its sessions at once, with no checkpoint.
func (p *Postgres) Crash() { p.process.Stop(syscall.SIGQUIT) }

// SQL returns what psql prints for a statement.
func (p *Postgres) SQL(statement string) string {
	p.t.Helper()
	return p.Run("psql", "--no-psqlrc", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", "--command="+statement, p.URL())
}

// Restore runs a dump.
func (p *Postgres) Restore(dump string) {
	p.t.Helper()
	path := filepath.Join(p.folder, "dump.sql")
	testenv.Must(p.t, os.WriteFile(path, []byte(dump), 0o644))
	p.Run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file="+path, p.URL())
}

// Run returns what one of PostgreSQL's programs prints.
func (p *Postgres) Run(program string, args ...string) string {
	p.t.Helper()
	output, err := p.command(program, args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	// Debian keeps the server's programs off the PATH.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(found) > 0 {
		program = found[len(found)-1]
	}
	command := exec.Command(program, args...)
	command.Dir = p.folder
	command.SysProcAttr = &syscall.SysProcAttr{Credential: p.account}
	return command
}
