//go:build unix && cluster

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/nbkeel/nbkeel/internal/flow/devcluster"
)

// servers are a real Postgres and a real Temporal, each started when it is first needed.
type servers struct {
	*devcluster.Site
	mu                 sync.Mutex
	postgres, temporal *devcluster.Process
}

// otherNamespace is the one that Temporal has beside "default".
const otherNamespace = "analytics"

func newServers() (*servers, error) {
	dir, err := os.MkdirTemp("/tmp", "nbkeel-cluster") // where any user can reach it
	if err != nil {
		return nil, err
	}
	site, err := devcluster.Open(dir)
	return &servers{Site: site}, err
}

var startShared = sync.OnceValues(func() (*servers, error) {
	s, err := newServers()
	if err == nil {
		stopCluster = s.close
	}
	return s, err
})

// sharedServers are for the tests that don't stop them.
func sharedServers(t testing.TB) *servers {
	t.Helper()
	s, err := startShared()
	check(t, err)
	return s
}

// ownServers are for a test that does.
func ownServers(t testing.TB) *servers {
	t.Helper()
	s, err := newServers()
	check(t, err)
	t.Cleanup(s.close)
	return s
}

// up starts those that are wanted and are not running.
func (s *servers) up(postgres, temporal bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var both sync.WaitGroup
	var errs [2]error
	if postgres && s.postgres == nil {
		both.Go(func() { s.postgres, errs[0] = s.StartPostgres(context.Background()) })
	}
	if temporal && s.temporal == nil {
		both.Go(func() { s.temporal, errs[1] = s.StartTemporal(context.Background(), otherNamespace) })
	}
	both.Wait()
	return errors.Join(errs[:]...)
}

// crash takes &s.postgres or &s.temporal.
func (s *servers) crash(server **devcluster.Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *server != nil {
		(*server).Crash()
		*server = nil
	}
}

func (s *servers) close() {
	s.crash(&s.temporal)
	s.crash(&s.postgres)
	s.Close()
	_ = os.RemoveAll(s.Dir)
}

// database makes an empty one, and returns its URL.
func (s *servers) database(t testing.TB) string {
	t.Helper()
	check(t, s.up(true, false))
	connection, err := pgx.Connect(context.Background(), s.PostgresURL("postgres"))
	check(t, err)
	defer connection.Close(context.Background())
	name := "test_" + strings.ToLower(rand.Text())
	_, err = connection.Exec(context.Background(), "CREATE DATABASE "+name)
	check(t, err)
	return s.PostgresURL(name)
}

// useCluster gives a project its own database in the shared Postgres, its own task queue in the shared Temporal,
// or both. It only sets variables, so the settings files are still the test's.
func (p *project) useCluster(postgres, temporal bool) {
	p.t.Helper()
	p.useServers(sharedServers(p.t), postgres, temporal)
}

func (p *project) useServers(s *servers, postgres, temporal bool) {
	p.t.Helper()
	check(p.t, s.up(postgres, temporal))
	if postgres {
		p.setenv("NBKEEL_POSTGRES=" + s.database(p.t))
	}
	if temporal {
		p.setenv("NBKEEL_TEMPORAL="+s.TemporalAddress(), "NBKEEL_QUEUE=test-"+rand.Text())
	}
}

// worker starts nbkeel worker, and does not wait for it to take work. It is killed when the test ends.
func (p *project) worker(args ...string) *process {
	p.t.Helper()
	w := p.start(append([]string{"worker"}, args...)...)
	p.t.Cleanup(func() {
		w.signal(os.Kill)
		if w.status(); p.t.Failed() {
			p.t.Logf("worker %d:\n%.4000s", w.cmd.Process.Pid, w.output())
		}
	})
	return w
}
