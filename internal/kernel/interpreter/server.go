package interpreter

import (
	"cmp"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// onServer returns a choice with no Server if the kernel is to run on this machine. Whether the server has the kernelspec
// shows when it starts.
func (s Search) onServer(nb *notebook.Notebook) (Choice, error) {
	named := s.Getenv(jupyterlab.ServerVariable) != ""
	if s.Python != "" && !named { // a flag goes before the settings
		return Choice{}, nil
	}
	server, err := s.Ref.KernelServer()
	if !named && s.server != nil {
		server, err = s.server, nil
	}
	switch {
	case server == nil || err != nil:
		return Choice{}, err
	case s.Python != "":
		return Choice{}, fault.New(fault.Usage, "--python names an interpreter on this machine, and the kernel is to run on %s", server).
			Next("choose one there with --kernel, or add --server off; `nbkeel kernel stop` forgets an earlier --python")
	case s.Kernel != "":
		return Choice{Spec: jupyter.Kernelspec{Name: s.Kernel}, Server: server, Why: "from --kernel"}, nil
	}
	spec := jupyter.Kernelspec{Name: cmp.Or(strings.ToLower(nb.Kernelspec().Name), "python3"), Language: nb.Language()}
	return Choice{Spec: spec, Server: server, Why: "the notebook's kernelspec"}, nil
}
