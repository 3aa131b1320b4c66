package jupyterlab

import (
	"cmp"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/jupyter"
)

// The environment variables that name a server.
const (
	ServerVariable = "NBKEEL_SERVER" // a URL, or off
	TokenVariable  = "NBKEEL_SERVER_TOKEN"
)

// Servers lists the server that the environment names, or else this user's running ones. It asks none
// of them anything.
func Servers(getenv func(string) string) ([]*Server, error) {
	switch address := getenv(ServerVariable); address {
	case "off":
		return nil, nil
	case "":
		return running(getenv), nil
	default:
		server, err := At(address, getenv)
		if err != nil {
			return nil, err
		}
		server.Named = true
		return []*Server{server}, nil
	}
}

// An announcement is the file that a server keeps in Jupyter's runtime folder.
type announcement struct {
	Hostname string `json:"hostname"`
	Port     int    `json:"port"`
	Socket   string `json:"sock"`
	Secure   bool   `json:"secure"`
	Base     string `json:"base_url"`
	Root     string `json:"root_dir"`
	Token    string `json:"token"`
}

func running(getenv func(string) string) (servers []*Server) {
	dir := jupyter.RuntimeDir(getenv)
	if !filepath.IsAbs(dir) {
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		// A server that was killed leaves its file behind, so there may be many, and they are not read.
		number, ours := strings.CutPrefix(name, "jpserver-")
		pid, err := strconv.Atoi(strings.TrimSuffix(number, ".json"))
		if !ours || err != nil || pid <= 0 || !alive(pid) {
			continue
		}
		var a announcement
		if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil && json.Unmarshal(text, &a) == nil && a.Root != "" {
			server := a.server(getenv)
			server.pid, server.runtime = pid, dir
			servers = append(servers, server)
		}
	}
	slices.SortFunc(servers, func(a, b *Server) int { return strings.Compare(a.URL, b.URL) })
	return servers
}

func (a announcement) server(getenv func(string) string) *Server {
	host := a.Hostname
	if ip := net.ParseIP(host); host == "" || host == "*" || ip.IsUnspecified() {
		host = "localhost"
	}
	scheme := "http://"
	if a.Secure {
		scheme = "https://"
	}
	if a.Token == "" && a.Base == getenv("JUPYTERHUB_SERVICE_PREFIX") {
		a.Token = getenv("JUPYTERHUB_API_TOKEN")
	}
	base := strings.TrimSuffix(a.Base, "/") + "/"
	return &Server{URL: scheme + net.JoinHostPort(host, strconv.Itoa(a.Port)) + base, Root: a.Root, token: a.Token, socket: a.Socket}
}

// At understands an address as the browser shows it. What is known of a running server fills in the rest.
func At(address string, getenv func(string) string) (*Server, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The address is not repeated, as it may hold a token.
		return nil, fault.New(fault.Usage, "the server's address, from --server, %s or the settings, is not an http or https URL", ServerVariable).
			Next("give one such as http://localhost:8888, or off")
	}
	server := &Server{URL: u.Scheme + "://" + u.Host + baseOf(u.EscapedPath())}
	for _, known := range running(getenv) {
		if k, err := url.Parse(known.URL); err == nil && sameHost(k, u) && strings.HasPrefix(u.Path+"/", k.Path) {
			server = known
		}
	}
	server.Folder = folderOf(strings.TrimPrefix(u.Path, baseOf(u.Path)))
	server.token = cmp.Or(getenv(TokenVariable), u.Query().Get("token"), server.token, getenv("JUPYTERHUB_API_TOKEN"), getenv("JUPYTER_TOKEN"))
	return server, nil
}

func sameHost(a, b *url.URL) bool {
	local := func(u *url.URL) bool { return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() }
	return a.Scheme == b.Scheme && a.Port() == b.Port() && (a.Hostname() == b.Hostname() || local(a) && local(b))
}

// baseOf cuts the page off a path such as /user/ada/lab/tree/a.ipynb. One that ends in a slash is a base.
func baseOf(path string) string {
	if strings.HasSuffix(path, "/") && !strings.Contains(path, "/lab/tree/") {
		return path
	}
	parts := strings.Split(path, "/")
	for i := 1; i < len(parts); i++ {
		if parts[i-1] != "user" && slices.Contains([]string{"lab", "doc", "tree", "notebooks"}, parts[i]) {
			parts = parts[:i]
		}
	}
	return strings.Join(parts, "/") + "/"
}

// folderOf returns the folder that a page shows, such as lab/tree/project or notebooks/project/a.ipynb.
func folderOf(page string) string {
	_, file, found := strings.Cut(page, "tree/")
	if !found {
		file, found = strings.CutPrefix(page, "notebooks/")
	}
	if file = strings.TrimPrefix(file, "RTC:"); strings.HasSuffix(file, ".ipynb") {
		file = path.Dir(file)
	}
	if !found {
		return ""
	}
	return strings.Trim(path.Clean("/"+file), "/")
}

// WithoutToken returns an environment that does not hold the token which was given to nbkeel, for a
// kernel, whose cells might print it.
func WithoutToken(env []string) (clean []string) {
	for _, entry := range env {
		if strings.HasPrefix(entry, ServerVariable+"=") {
			entry, _, _ = strings.Cut(entry, "?")
		}
		if !strings.HasPrefix(entry, TokenVariable+"=") {
			clean = append(clean, entry)
		}
	}
	return clean
}
