package devcluster

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/cluster"
)

// TemporalAddress is Temporal's HOST:PORT.
func (s *Site) TemporalAddress() string { return localAddress(s.state.TemporalPort) }

// TemporalData is the folder with all that Temporal knows.
func (s *Site) TemporalData() string { return s.path("temporal") }

// StartTemporal returns once Temporal's development server answers for a namespace, beside which it has "default".
func (s *Site) StartTemporal(ctx context.Context, namespace string) (*Process, error) {
	program, err := findTemporal()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.TemporalData(), 0o700); err != nil {
		return nil, unusable(err)
	}
	c, err := cluster.Connect(workspace.Cluster{Temporal: s.TemporalAddress(), Namespace: namespace}, nil, nil)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	cmd := exec.Command(program, "server", "start-dev", "--headless", "--ip", host, "--port", strconv.Itoa(s.state.TemporalPort), "--namespace", namespace,
		"--db-filename", filepath.Join(s.TemporalData(), "temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	// It neither calls home nor touches the user's own settings for Temporal.
	cmd.Dir, cmd.Env = s.TemporalData(), []string{"HOME=" + s.TemporalData(), "TEMPORAL_VERSION_CHECK_DISABLED=1"}
	p, err := s.start("temporal", cmd, usualSignals)
	if err != nil {
		return nil, err
	}
	// A client that has been refused waits longer and longer before it tries again.
	return p.await(ctx, func(ctx context.Context) bool { return listens(ctx, s.TemporalAddress()) && c.Ping(ctx) == nil })
}

func listens(ctx context.Context, address string) bool {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && connection.Close() == nil
}

func findTemporal() (string, error) {
	program, err := exec.LookPath("temporal")
	if err != nil {
		return "", fault.New(fault.NotFound, "Temporal is not installed: temporal is not on PATH").Next("run: micromamba install -c conda-forge temporalio-cli")
	}
	return program, nil
}
