package workspace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// AgentSettings can start programs, send data away or loosen what agents may do. They may stand in the
// user's own file or in a workspace's, where they count only once the user trusts them. Claims must cover each.
type AgentSettings struct {
	Personas  map[string]Persona  `toml:"personas" json:"personas,omitempty"`
	Servers   map[string]Server   `toml:"mcp_servers" json:"mcp_servers,omitempty"`
	Providers map[string]Provider `toml:"providers" json:"providers,omitempty"`
	Rules     []Rule              `toml:"rules" json:"rules,omitempty"`
	Services  map[string]Service  `toml:"services" json:"services,omitempty"`
	Cluster   Cluster             `toml:"cluster" json:"cluster,omitzero"`
	// UnsandboxedScripts lets a flow's scripts run on a machine that has no sandbox.
	UnsandboxedScripts bool `toml:"unsandboxed_scripts" json:"unsandboxed_scripts,omitempty"`
	// KernelServer is the address of a Jupyter server that starts the kernels.
	KernelServer string `toml:"server" json:"server,omitempty"`
}

// A Service is an HTTP API that flows may call.
type Service struct {
	URL     string            `toml:"url" json:"url"`
	Headers map[string]string `toml:"headers" json:"headers,omitempty"`
}

// Agents are the agent settings that hold in a workspace.
type Agents struct {
	Personas  map[string]Persona
	Servers   map[string]Server
	Providers map[string]Provider
	Services  map[string]Service
	Cluster   Cluster // the user's own; see FindCluster
	// UnsandboxedScripts is true if either file says so.
	UnsandboxedScripts bool
	KernelServer       string
	// UserRules and WorkspaceRules are kept apart, as the stricter of their two answers holds.
	UserRules, WorkspaceRules []Rule
	// JupyterServers is the text of .jupyter/mcp_settings.json, if that is trusted.
	JupyterServers []byte
	// Untrusted is true if the workspace has settings that are left out for now.
	Untrusted bool
}

// UserSettingsPath returns the file of the settings that hold in all the user's workspaces.
func UserSettingsPath() string { return filepath.Join(statedir.Root(), "settings.toml") }

// NoSandbox is the refusal of a script where UnsandboxedScripts is needed, and not set.
func NoSandbox(why error) error {
	return fault.New(fault.Refused, "this machine has no sandbox for scripts: %v", why).
		Next("to let them run with all your rights, put unsandboxed_scripts = true at the top of %s", UserSettingsPath())
}

// JupyterServersFile is where Jupyter AI keeps a workspace's MCP servers.
const JupyterServersFile = ".jupyter/mcp_settings.json"

// OwnServer is the name under which setup gives nbkeel to other programs. A persona has those tools
// already, so that entry in Jupyter AI's file is never started, and needs no trust.
const OwnServer = "nbkeel"

// hasOnlyOwnServer reports whether the text of Jupyter AI's file lists that server and no other.
func hasOnlyOwnServer(jupyter []byte) bool {
	var file struct {
		Servers []struct{ Name string } `json:"mcp_servers"`
	}
	return json.Unmarshal(jupyter, &file) == nil && len(file.Servers) == 1 && file.Servers[0].Name == OwnServer
}

func readUserSettings() (AgentSettings, error) {
	var user struct {
		Version int `toml:"version"`
		AgentSettings
	}
	text, err := os.ReadFile(UserSettingsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return user.AgentSettings, nil
	}
	if err == nil {
		err = decodeTOML(text, &user, &user.Version)
	}
	if err == nil {
		err = checkRules(user.Rules)
	}
	return user.AgentSettings, explainSettings(UserSettingsPath(), err)
}

// Agents returns the user's agent settings, with as much of the workspace's as is trusted.
func (w *Workspace) Agents() (*Agents, error) {
	user, err := readUserSettings()
	if err != nil {
		return nil, err
	}
	a := &Agents{Personas: user.Personas, Servers: user.Servers, Providers: user.Providers, UserRules: user.Rules, WorkspaceRules: w.Rules}
	a.Services, a.UnsandboxedScripts, a.Cluster, a.KernelServer = user.Services, user.UnsandboxedScripts, user.Cluster, user.KernelServer
	claims, jupyter := w.Claims()
	if claims == nil {
		return a, nil
	}
	if kept, _ := os.ReadFile(w.trustPath()); !bytes.Equal(kept, claims) {
		a.Untrusted, a.WorkspaceRules = true, slices.Clone(w.Rules)
		for i, rule := range a.WorkspaceRules {
			if rule.Decision == Allow {
				a.WorkspaceRules[i].Decision = "" // it still hides the rules below it
			}
		}
		return a, nil
	}
	a.Personas, a.Servers, a.Providers = overlay(user.Personas, w.Personas), overlay(user.Servers, w.Servers), overlay(user.Providers, w.Providers)
	a.Services, a.UnsandboxedScripts = overlay(user.Services, w.Services), user.UnsandboxedScripts || w.UnsandboxedScripts
	a.JupyterServers, a.KernelServer = bytes.TrimPrefix(jupyter, []byte("\ufeff")), cmp.Or(w.KernelServer, user.KernelServer)
	return a, nil
}

func overlay[T any](below, above map[string]T) map[string]T {
	all := map[string]T{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}

// Claims returns, as JSON, the settings of the workspace that need trust, or nil if it has none. The
// second result is the part of them that is Jupyter AI's file.
func (w *Workspace) Claims() (claims, jupyter []byte) {
	jupyter, _ = os.ReadFile(filepath.Join(w.Root, JupyterServersFile))
	if jupyter = bytes.TrimPrefix(jupyter, []byte("\xef\xbb\xbf")); len(jupyter) > 0 && hasOnlyOwnServer(jupyter) {
		jupyter = nil
	}
	loosens := w.UnsandboxedScripts || slices.ContainsFunc(w.Rules, func(r Rule) bool { return r.Decision == Allow })
	if len(w.Personas)+len(w.Servers)+len(w.Providers)+len(w.Services)+len(w.KernelServer)+len(jupyter) == 0 && !loosens && w.Cluster == (Cluster{}) {
		return nil, nil
	}
	claims, _ = json.MarshalIndent(struct {
		AgentSettings
		Jupyter string `json:".jupyter/mcp_settings.json,omitempty"`
	}{w.AgentSettings, string(jupyter)}, "", "  ")
	return claims, jupyter
}

func (w *Workspace) trustPath() string {
	return filepath.Join(statedir.Root(), "trusted", identity.TrustFile(Resolve(w.Root)))
}

// Trust lets these claims count until they change. Nil takes the trust back.
func (w *Workspace) Trust(claims []byte) error {
	if _, err := statedir.Dir("trusted"); err != nil {
		return err
	}
	if err := atomicfile.Write(w.trustPath(), bytes.NewReader(claims)); err != nil {
		return fault.New(fault.IO, "%v", err).Next("check that %s can be written", statedir.Root())
	}
	return nil
}
