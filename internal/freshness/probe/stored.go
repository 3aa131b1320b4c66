package probe

import (
	"fmt"
	"strings"
)

// Stored is the probe's answer when it is asked for a file of a cell's values.
type Stored struct {
	Refusal     string            `json:"refusal,omitempty"`
	Names       []string          `json:"names"`       // of the variables in the file, in order
	Definitions string            `json:"definitions"` // the cell's imports, definitions and settings
	Defined     []string          `json:"defined"`     // the variables that those make
	Sets        bool              `json:"sets"`        // they include every statement that set something in a library
	Needs       []string          `json:"needs"`       // the variables that must be there first
	Samples     map[string]string `json:"samples"`     // for each large array or frame, a hash of all but the bulk of its data
	Size        int64             `json:"size"`        // roughly, of the file
}

// IsGenerator reports whether a name is that of a global random generator, whose state is stored along with the variables.
func IsGenerator(name string) bool {
	return strings.HasPrefix(name, "@") && strings.HasSuffix(name, "random")
}

// Load returns the code that brings stored values back. It binds them as any code does, so that the probe reports on them.
func Load(path string, s Stored) string {
	return fmt.Sprintf("%s\n[%s] = __import__('nbkeel_probe').load(%s)", s.Definitions, strings.Join(s.Names, ", "),
		literal(map[string]any{"path": path, "names": s.Names, "samples": s.Samples}))
}
