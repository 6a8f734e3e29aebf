package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/credkeel/credkeel/e2e/internal/process"
)

// nobody is the user and group that PostgreSQL runs as in place of root, which it refuses.
const nobody = 65534

// postgreSQLScript takes the directory of the programs, and the port. Nothing is worth a sync to disk.
const postgreSQLScript = `"$1/initdb" --pgdata=data --username=admin --pwfile=password --auth=scram-sha-256 --locale=C --encoding=UTF8 --no-sync &&
exec "$1/postgres" -D data -h 127.0.0.1 -p "$2" -F -c unix_socket_directories= -c dynamic_shared_memory_type=mmap -c shared_buffers=8MB`

// PostgreSQL is a server that asks every login for its password.
type PostgreSQL struct {
	// Address is host:port. Username and Password are a superuser's.
	Address, Username, Password string

	psql string
}

// Run logs in, runs one statement and returns what it printed.
func (p PostgreSQL) Run(ctx context.Context, username, password, statement string) (string, error) {
	cmd := exec.CommandContext(ctx, p.psql, "--no-psqlrc", "--no-password", "--tuples-only", "--no-align", "--command="+statement,
		"postgresql://"+p.Address+"/postgres?sslmode=disable&gssencmode=disable")
	cmd.Env = []string{"PGUSER=" + username, "PGPASSWORD=" + password}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("psql: %w: %s", err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// StartPostgreSQL installs PostgreSQL if need be, and starts it. It is no part of a Stack, since few tests need it.
func (h *Host) StartPostgreSQL(ctx context.Context, out io.Writer) (PostgreSQL, error) {
	if err := h.Tools.Install(ctx, out, "postgresql"); err != nil {
		return PostgreSQL{}, err
	}
	ports, err := process.FreePorts(ctx, 1)
	if err != nil {
		return PostgreSQL{}, err
	}
	prefix := h.Tools.PostgreSQL()
	p := PostgreSQL{Address: ports[0].Addr(), Username: "admin", Password: rand.Text(), psql: filepath.Join(prefix, "bin", "psql")}
	dir, err := h.prepare("postgresql", map[string][]byte{"password": []byte(p.Password)})
	if err != nil {
		return p, err
	}
	var asUser []string
	if os.Geteuid() == 0 {
		if prefix, err = h.lendToNobody(ctx, dir, prefix); err != nil {
			return p, err
		}
		asUser = []string{"setpriv", "--reuid=" + strconv.Itoa(nobody), "--regid=" + strconv.Itoa(nobody), "--clear-groups"}
	}
	running := &Restartable{host: h, server: server{
		dir:  dir,
		argv: append(asUser, "sh", "-c", postgreSQLScript, "sh", filepath.Join(prefix, "bin"), ports[0].String()),
		env:  []string{"TZ=GMT"},
		ready: func(ctx context.Context) error {
			_, err := p.Run(ctx, p.Username, p.Password, "SELECT 1")
			return err
		},
	}}
	if err := running.start(ctx); err != nil {
		return p, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A kill would leave its shared memory behind.
	h.cleanup = append(h.cleanup, func() {
		if running.process.Signal(syscall.SIGQUIT) == nil {
			<-running.process.Exited()
		}
	})
	return p, nil
}

// lendToNobody hands over dir, with a copy of the programs: root's checkout may be closed to others.
func (h *Host) lendToNobody(ctx context.Context, dir, prefix string) (copied string, err error) {
	copied = filepath.Join(dir, "programs")
	script := `cp -R "$1" "$2" && chown -hR "$3:$3" "$4" && chmod o+x "$5"`
	if out, err := exec.CommandContext(ctx, "sh", "-c", script, "sh", prefix, copied, strconv.Itoa(nobody), dir, h.Dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("preparing PostgreSQL for a user other than root: %w: %s", err, out)
	}
	return copied, nil
}
