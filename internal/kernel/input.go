package kernel

import (
	"context"

	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Input has a person answer input(), until ctx ends.
type Input func(ctx context.Context, prompt string, password bool) (answer string, ok bool)

// input adds each question and answer to the outputs, as Jupyter's front ends do.
func (e *Execution) input(running context.Context) jupyter.Input {
	if e.code.Input == nil {
		return nil
	}
	return func(prompt string, password bool) (string, bool) {
		e.kernel.mu.Lock()
		e.asked = true
		e.kernel.mu.Unlock()
		answer, ok := e.code.Input(running, e.kernel.Secrets().Redact(prompt), password)
		if shown := answer; ok {
			if password {
				shown = "········"
			}
			e.kernel.mu.Lock()
			defer e.kernel.mu.Unlock()
			e.area.Add(notebook.Output{Type: notebook.Stream, Name: "stdout", Text: e.kernel.secrets().Redact(prompt + shown + "\n")})
		}
		return answer, ok
	}
}

// Asked reports whether the code asked a person for input, so that another run may go otherwise.
func (e *Execution) Asked() bool {
	e.kernel.mu.Lock()
	defer e.kernel.mu.Unlock()
	return e.asked
}
