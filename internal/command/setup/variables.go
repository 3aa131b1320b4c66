package setup

import (
	"os"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/notebook"
)

// Codex hands a server only the environment variables that its entry names, and Gemini holds back those that look secret. nbkeel
// does not go round that, as by reading the host's own environment: it has the entry name them, where the user can see it.

// usualVariables are those without which a kernel would have another interpreter, home, network or GPU than in the user's shell.
const usualVariables = `NBKEEL_HOME NBKEEL_PYTHON NBKEEL_SERVER NBKEEL_SERVER_TOKEN NBKEEL_PORTABLE
	XDG_STATE_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
	VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV MAMBA_ROOT_PREFIX UV_PROJECT_ENVIRONMENT PYTHONPATH IPYTHONDIR
	JUPYTER_PATH JUPYTER_DATA_DIR JUPYTER_RUNTIME_DIR JUPYTER_PLATFORM_DIRS
	HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE REQUESTS_CA_BUNDLE
	LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES OMP_NUM_THREADS JAVA_HOME HF_HOME AWS_PROFILE AWS_REGION`

var (
	variableName = lazyregexp.Regexp(`^[A-Za-z_]\w*$`)
	variableRead = lazyregexp.Regexp(`(?:\benviron(?:\[|\.get\()|\bgetenv\()\s*["']([A-Za-z_]\w*)["']|\$\{credentials\.([A-Za-z_]\w*)\}`)
)

// variablesRead lists those that the code of a project's notebooks reads by name.
func variablesRead(root string) (names []string) {
	paths, _ := workspace.Notebooks([]string{root}, root)
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		nb, err := notebook.Parse(text)
		if err != nil {
			continue
		}
		for _, c := range nb.Cells() {
			for _, match := range variableRead().FindAllStringSubmatch(c.Source(), -1) {
				if c.Type() == notebook.Code {
					names = append(names, match[1]+match[2])
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func union(names, more []string) []string {
	names = slices.Clone(names)
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
