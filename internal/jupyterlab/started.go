package jupyterlab

import (
	"context"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// A kernel that nbkeel starts on a server would outlive a crash, and hold its memory or GPU. So each has a record in
// nbkeel's home, which its process keeps locked, and the next start on that server ends those that are not locked.

const shutdownTimeout = 15 * time.Second

func (s *Server) records() string {
	return filepath.Join(statedir.Root(), "server-kernels", statedir.Key(s.URL))
}

// FindKernelspec returns the name of a kernelspec that the server has: that one, or else one for the language.
func (s *Server) FindKernelspec(ctx context.Context, name, language string) (string, error) {
	var installed struct {
		Default     string
		Kernelspecs map[string]struct{ Spec struct{ Language string } }
	}
	if err := s.Do(ctx, http.MethodGet, "api/kernelspecs", nil, &installed); err != nil {
		return "", err
	}
	names := slices.Sorted(maps.Keys(installed.Kernelspecs))
	if at := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); at >= 0 {
		return names[at], nil
	}
	for _, other := range append([]string{installed.Default}, names...) {
		if language != "" && strings.EqualFold(installed.Kernelspecs[other].Spec.Language, language) {
			return other, nil
		}
	}
	return "", fault.New(fault.NotFound, "the Jupyter server at %s has no kernel %q", s, name).
		Next("install it there, or use --kernel with one of: %s", strings.Join(names, ", "))
}

// StartKernel starts a kernel in a folder, from the server's root. It belongs to this process, which must shut it down.
// Other processes find it by its purpose.
func (s *Server) StartKernel(ctx context.Context, kernelspec, folder, purpose string) (*Open, error) {
	if _, err := statedir.Dir(filepath.Join("server-kernels", statedir.Key(s.URL))); err != nil {
		return nil, err
	}
	for open, purpose := range s.started() {
		if purpose == "" {
			open.Shutdown()
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute) // giving up sooner would leave a kernel that nobody knows of
	defer cancel()
	var kernel struct{ ID string }
	if err := s.Do(ctx, http.MethodPost, "api/kernels", map[string]string{"name": kernelspec, "path": folder}, &kernel); err != nil {
		return nil, err
	}
	open := &Open{Server: s, KernelID: filepath.Base(kernel.ID), KernelName: kernelspec}
	open.record = flock.New(filepath.Join(s.records(), open.KernelID+"."+purpose))
	if open.record.Lock() == nil {
		_ = os.Truncate(open.record.Path(), 1)
	}
	return open, nil
}

// Borrow returns a kernel that a running nbkeel has started for a purpose, or nil.
func (s *Server) Borrow(ctx context.Context, purpose string) *Open {
	for open, its := range s.started() {
		if its != purpose {
			continue
		}
		if state, err := open.State(ctx); err == nil && state != "dead" {
			return open
		}
	}
	return nil
}

// started returns the purpose of each kernel that has a record, or "" for one that nobody owns any more.
func (s *Server) started() map[*Open]string {
	purposes := map[*Open]string{}
	entries, _ := os.ReadDir(s.records())
	for _, entry := range entries {
		id, purpose, _ := strings.Cut(entry.Name(), ".")
		record := flock.New(filepath.Join(s.records(), entry.Name()))
		if info, err := entry.Info(); err != nil || info.Size() == 0 { // it is about to be locked
			continue
		}
		if free, _ := record.TryRLock(); free {
			_, purpose = record.Unlock(), ""
		}
		purposes[&Open{Server: s, KernelID: id, record: record}] = purpose
	}
	return purposes
}

// Shutdown ends a kernel that nbkeel has started. If the server is out of reach, the kernel is left for a later start to end.
func (o *Open) Shutdown() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	_ = o.record.Unlock() // so that nobody borrows it now
	err := o.Server.Do(ctx, http.MethodDelete, o.Kernel(), nil, nil)
	for Status(err) == http.StatusInternalServerError && ctx.Err() == nil { // as while it restarts one that has died
		time.Sleep(500 * time.Millisecond)
		err = o.Server.Do(ctx, http.MethodDelete, o.Kernel(), nil, nil)
	}
	if err == nil || Status(err) == http.StatusNotFound {
		_ = os.Remove(o.record.Path())
	}
}
