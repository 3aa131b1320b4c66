package workspace

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// Cluster says where flows are stored and run, if not in the embedded store and the caller's own process.
type Cluster struct {
	Postgres    string `toml:"postgres" json:"postgres,omitempty"` // a URL, which may name credentials
	Connections int    `toml:"connections" json:"connections,omitempty"`
	// KeepDays is how long a run is kept after its end, in either store. 0 is for ever.
	KeepDays float64 `toml:"keep_days" json:"keep_days,omitempty"`

	Temporal  string `toml:"temporal" json:"temporal,omitempty"` // HOST:PORT
	Namespace string `toml:"namespace" json:"namespace,omitempty"`
	Queue     string `toml:"queue" json:"queue,omitempty"`
	APIKey    string `toml:"api_key" json:"api_key,omitempty"` // the name of the credential, never its value
	// TLS is on by itself if there is a key or any of the files.
	TLS        *bool  `toml:"tls" json:"tls,omitempty"`
	CAFile     string `toml:"ca_file" json:"ca_file,omitempty"`
	CertFile   string `toml:"cert_file" json:"cert_file,omitempty"`
	KeyFile    string `toml:"key_file" json:"key_file,omitempty"`
	ServerName string `toml:"server_name" json:"server_name,omitempty"`
	// HeartbeatSeconds is how long a worker may be silent before its cells go to others.
	HeartbeatSeconds float64 `toml:"heartbeat_seconds" json:"heartbeat_seconds,omitempty"`
	// HistoryEvents is the length after which a run goes on in a new history of Temporal's.
	HistoryEvents int `toml:"history_events" json:"history_events,omitempty"`
}

// The variables that stand in for the two addresses and the task queue.
const (
	PostgresVariable = "NBKEEL_POSTGRES"
	TemporalVariable = "NBKEEL_TEMPORAL"
	QueueVariable    = "NBKEEL_QUEUE"
)

// FindCluster returns the workspace's cluster settings, or else the user's, with the defaults filled in.
func (w *Workspace) FindCluster(getenv func(string) string) (Cluster, error) {
	agents, err := w.Agents()
	if err != nil {
		return Cluster{}, err
	}
	c, file := agents.Cluster, UserSettingsPath()
	if w.Cluster != (Cluster{}) {
		c, file = w.Cluster, filepath.Join(w.Root, SettingsFile)
		if agents.Untrusted { // to fall back on the embedded store would hide the cluster's runs
			return c, fault.New(fault.Refused, "%s has settings under [cluster], and is not trusted as it stands", file).
				Next("look at it, and run: nbkeel trust")
		}
	}
	if c.Connections < 0 || !(c.HeartbeatSeconds == 0 || c.HeartbeatSeconds >= 1) {
		return c, explainSettings(file, errors.New("cluster.connections and cluster.heartbeat_seconds must be at least 1"))
	}
	if !(c.KeepDays >= 0) {
		return c, explainSettings(file, errors.New("cluster.keep_days can't be below 0"))
	}
	if c.HistoryEvents != 0 && c.HistoryEvents < 20 { // too few for any work to be handed out
		return c, explainSettings(file, errors.New("cluster.history_events must be at least 20"))
	}
	for _, path := range []*string{&c.CAFile, &c.CertFile, &c.KeyFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(file), *path)
		}
	}
	c.Postgres, c.Temporal = cmp.Or(getenv(PostgresVariable), c.Postgres), cmp.Or(getenv(TemporalVariable), c.Temporal)
	c.Namespace, c.Queue = cmp.Or(c.Namespace, "default"), cmp.Or(getenv(QueueVariable), c.Queue, "nbkeel")
	c.Connections, c.HeartbeatSeconds = cmp.Or(c.Connections, 8), cmp.Or(c.HeartbeatSeconds, 20)
	return c, nil
}
