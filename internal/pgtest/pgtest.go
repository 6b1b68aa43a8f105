// Package pgtest runs a PostgreSQL server on loopback, for tests and benchmarks.
//
// It is not a public API; only sdk/... is.
package pgtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/osproc"
)

// Variable holds the URL of a server. If it is set, tests that can use either engine use that.
const Variable = "SLUICE_TEST_POSTGRES"

// Address returns a new database's URL if [Variable] is set, and else "".
func Address(tb testing.TB) string {
	tb.Helper()
	if os.Getenv(Variable) == "" {
		return ""
	}
	address, err := NewDatabase(os.Getenv(Variable))
	require.NoError(tb, err)
	return address
}

// AddressOrFile returns [Address], or else the path of a new file.
func AddressOrFile(tb testing.TB) string {
	tb.Helper()
	return cmp.Or(Address(tb), filepath.Join(tb.TempDir(), "a #1 100%", "sluice.db")) // which needs escaping in a URL
}

// NewDatabase makes an empty one on the server of a URL.
func NewDatabase(server string) (string, error) { return CopyDatabase(server, "template1") }

// CopyDatabase is [NewDatabase] with the contents of another, by its name or URL, to which nobody is connected.
func CopyDatabase(server, original string) (string, error) {
	template, err := url.Parse(original)
	if err != nil {
		return "", err
	}
	address, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	address.Path = "test_" + strings.ToLower(rand.Text())
	return address.String(), Exec(server, "CREATE DATABASE "+address.Path+" TEMPLATE "+strings.TrimPrefix(template.Path, "/"))
}

// Exec runs statements in a database.
func Exec(address, statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

// Server has a folder and a port of its own.
type Server struct {
	// URL is that of its superuser, who needs no password.
	URL string

	bin, dir string
	settings []string
	user     *syscall.SysProcAttr
	process  *exec.Cmd
}

// Start makes a server with some settings, each NAME=VALUE. Root's runs as nobody.
func Start(settings ...string) (*Server, error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 { // the pattern is sound
		initdb, err = debian[len(debian)-1], nil
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL is not installed: %w", err)
	}
	return StartFrom(filepath.Dir(initdb), settings...)
}

// StartFrom is [Start] with the programs in a folder.
func StartFrom(bin string, settings ...string) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	s := &Server{
		URL: "postgres://postgres@127.0.0.1:" + port + "/postgres?sslmode=disable", bin: bin,
		settings: append([]string{"listen_addresses=127.0.0.1", "port=" + port, "unix_socket_directories=", "max_connections=300"}, settings...),
	}
	if s.dir, err = os.MkdirTemp("", "sluice-postgres-"); errors.Join(err, listener.Close()) != nil {
		return nil, err
	}
	if s.user, err = osproc.Unprivileged(s.dir); err != nil {
		return nil, err
	}
	if out, err := s.command("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return s, s.Restart()
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), filepath.Join(s.bin, name), append(args, "-D", s.dir)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"PATH=" + os.Getenv("PATH")}, s.user
	return cmd
}

// Restart starts a server that was killed, and waits until it answers.
func (s *Server) Restart() error {
	var args []string
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	s.process = s.command("postgres", args...)
	err := s.process.Start()
	for deadline := time.Now().Add(time.Minute); s.process.Process != nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err = Exec(s.URL, "SELECT"); err == nil {
			break
		}
	}
	return err
}

// ProcessorTime returns how much the server's live processes have used, or zero without Linux's /proc.
func (s *Server) ProcessorTime() (used time.Duration) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", s.process.Process.Pid))
	for pid := range strings.FieldsSeq(string(children)) {
		var running time.Duration
		schedule, _ := os.ReadFile("/proc/" + pid + "/schedstat") // it may just have ended
		_, _ = fmt.Sscan(string(schedule), &running)
		used += running
	}
	return used
}

// Kill ends the server as a crash would: at once, with no checkpoint.
func (s *Server) Kill() error {
	err := s.process.Process.Signal(syscall.SIGQUIT)
	_ = s.process.Wait() // it was told to die
	return err
}

// Close ends the server, and deletes all that it held.
func (s *Server) Close() error { return errors.Join(s.Kill(), os.RemoveAll(s.dir)) }
