package jupyterlab

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func environment(pairs ...string) func(string) string {
	return func(name string) string {
		if i := slices.Index(pairs, name); i >= 0 {
			return pairs[i+1]
		}
		return ""
	}
}

func TestNamedServers(t *testing.T) {
	for address, want := range map[string]string{
		"http://h:8888":                             "http://h:8888/",
		"http://h:8888/lab?token=secret":            "http://h:8888/",
		"https://h/user/ada/lab/tree/x/lab/a.ipynb": "https://h/user/ada/",
		"https://h/user/lab/lab":                    "https://h/user/lab/",
		"https://h/user/a%40b":                      "https://h/user/a%40b/",
		"https://name:secret@h/notebooks/":          "https://h/notebooks/",
	} {
		servers, err := Servers(environment(ServerVariable, address))
		if err != nil || servers[0].URL != want || strings.Contains(fmt.Sprintf("%v %#v", servers[0], servers[0]), "secret") {
			t.Errorf("%s gives %v, %v; want %s", address, servers, err, want)
		}
	}
	if _, err := Servers(environment(ServerVariable, "h:8888?token=secret")); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("an address with no scheme gives %v", err)
	}
}

func TestRunningServers(t *testing.T) {
	dir := t.TempDir()
	for pid, port := range map[int]int{os.Getpid(): 1, 1<<31 - 2: 2} {
		text := fmt.Sprintf(`{"hostname": "0.0.0.0", "port": %d, "base_url": "/b/", "root_dir": "/r", "token": "own"}`, port)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("jpserver-%d.json", pid)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for address, want := range map[string]string{
		"":                                    "http://localhost:1/b/ /r own;",
		"off":                                 "",
		"http://127.0.0.1:1/b/lab":            "http://localhost:1/b/ /r own;",
		"http://127.0.0.1:1/b/lab?token=mine": "http://localhost:1/b/ /r mine;",
		"http://127.0.0.1:2/b/":               "http://127.0.0.1:2/b/  hub;",
	} {
		servers, err := Servers(environment("JUPYTER_RUNTIME_DIR", dir, "JUPYTERHUB_API_TOKEN", "hub", ServerVariable, address))
		got := ""
		for _, s := range servers {
			got += s.URL + " " + s.Root + " " + s.token + ";"
		}
		if err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestWithoutToken(t *testing.T) {
	got := WithoutToken([]string{"A=b?c", ServerVariable + "=http://h/?token=secret", TokenVariable + "=secret"})
	if want := []string{"A=b?c", ServerVariable + "=http://h/"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
