package workspace

// A Persona is an agent to chat with: a program that speaks ACP, or the built-in one on a model.
type Persona struct {
	Command []string          `toml:"command" json:"command,omitempty"`
	Env     map[string]string `toml:"env" json:"env,omitempty"`
	Model   string            `toml:"model" json:"model,omitempty"`
	System  string            `toml:"system" json:"system,omitempty"`
	Flows   bool              `toml:"flows" json:"flows,omitempty"` // it gets the flow tools too, whose schemas cost tokens
}

// A Server is one of the user's own MCP servers.
type Server struct {
	Command []string          `toml:"command" json:"command,omitempty"`
	Env     map[string]string `toml:"env" json:"env,omitempty"`
	URL     string            `toml:"url" json:"url,omitempty"`
	Headers map[string]string `toml:"headers" json:"headers,omitempty"`
}
