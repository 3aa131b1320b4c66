package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/op"
)

// Listed is a tool as an agent is told of it.
type Listed struct {
	Name, Description string
	Arguments         []Argument
}

// An Argument is one of a tool's. Its Type is JSON Schema's, or the values that it may have.
type Argument struct {
	Name, Type, Help string
	Required         bool
}

// Catalogue lists all the tools, for the reference.
func Catalogue(registry op.Registry) (tools []Listed) {
	for _, t := range slices.Concat(notebookTools(registry), flowTools()) {
		schema, listed := schemaOf(t.input), Listed{Name: t.name, Description: t.description}
		for _, name := range schema.PropertyOrder {
			property := schema.Properties[name]
			argument := Argument{Name: name, Type: property.Type, Help: property.Description, Required: slices.Contains(schema.Required, name)}
			if len(property.Enum) > 0 {
				argument.Type = strings.Join(strings.Fields(fmt.Sprintln(property.Enum...)), ", ")
			}
			listed.Arguments = append(listed.Arguments, argument)
		}
		tools = append(tools, listed)
	}
	return tools
}
