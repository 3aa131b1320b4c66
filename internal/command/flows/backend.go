package flows

import (
	"context"
	"net/url"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/cluster"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Backend is where a workspace's flows are stored and run.
type Backend struct {
	Store   *store.Store
	Cluster *cluster.Cluster // nil if runs are driven by the process that starts them

	keepDays float64
	journals *engine.Cache // of the runs whose budgets are in use
}

// BackendOf opens that of the workspace which has this folder. It stays open, as it was, until Close.
func (s *Service) BackendOf(ctx context.Context, caller *op.Caller, dir string) (Backend, error) {
	ws, err := workspace.Find(dir)
	if err != nil {
		return Backend{}, err
	}
	return s.backend(ctx, caller, ws)
}

func (s *Service) backend(ctx context.Context, caller *op.Caller, ws *workspace.Workspace) (b Backend, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b, ok := s.backends[ws.Root]; ok {
		return b, nil
	}
	settings, err := ws.FindCluster(caller.Getenv)
	if err == nil {
		b.Store, err = openStore(ctx, caller, ws.Root, settings)
	}
	if err != nil {
		return b, err
	}
	if b.keepDays = settings.KeepDays; settings.Temporal != "" {
		if b.Cluster, err = cluster.Connect(settings, b.Store, caller.Getenv); err != nil {
			_ = b.Store.Close()
			return b, err
		}
	}
	if s.backends == nil {
		s.backends = map[string]Backend{}
	}
	b.journals = &engine.Cache{Store: b.Store}
	s.backends[ws.Root] = b
	return b, nil
}

func openStore(ctx context.Context, caller *op.Caller, root string, settings workspace.Cluster) (*store.Store, error) {
	if settings.Postgres == "" {
		folder, err := store.Folder(root)
		if err != nil {
			return nil, err
		}
		return store.OpenSQLite(ctx, folder)
	}
	filled, err := secret.Fill(map[string]string{"": settings.Postgres}, caller.Getenv)
	if err != nil {
		return nil, err
	}
	if address, err := url.Parse(filled[""]); err == nil {
		// A short one is likely a word, such as postgres, that would be redacted everywhere.
		if password, _ := address.User.Password(); len(password) >= 12 {
			secret.Learn("POSTGRES_PASSWORD", password)
		}
	}
	return store.OpenPostgres(ctx, filled[""], settings.Connections)
}

// Close closes the backends.
func (s *Service) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.backends {
		if b.Cluster != nil {
			b.Cluster.Close()
		}
		_ = b.Store.Close()
	}
	s.backends = nil
}

// Work makes this process a worker of the caller's workspace, until ctx ends.
func (s *Service) Work(ctx context.Context, caller op.Caller, options cluster.WorkerOptions) error {
	s.Remote = nil
	at, err := s.backendCall(ctx, &op.Call{Caller: caller})
	if err != nil {
		return err
	}
	if at.Cluster == nil {
		return fault.New(fault.BadSettings, "a worker needs Temporal, and the settings name none").
			Next("set temporal and postgres under [cluster]; docs/cluster.md says how")
	}
	options.Executor = at.executor
	go at.retain(ctx)
	return at.Cluster.Work(ctx, options)
}
