package workspace

// A Provider is an endpoint that serves models.
type Provider struct {
	API    string `toml:"api" json:"api,omitempty"` // anthropic, bedrock, openai or responses
	URL    string `toml:"url" json:"url,omitempty"`
	Key    string `toml:"key" json:"key,omitempty"`       // the name of the credential, never its value
	Region string `toml:"region" json:"region,omitempty"` // of Bedrock

	MaxTokens    int              `toml:"max_tokens" json:"max_tokens,omitempty"` // of one reply
	Retries      *int             `toml:"retries" json:"retries,omitempty"`
	StallSeconds float64          `toml:"stall_seconds" json:"stall_seconds,omitempty"`
	Prices       map[string]Price `toml:"prices" json:"prices,omitempty"` // by model, or "*" for all others
}

// A Price is in US dollars for a million tokens. A nil rate is unknown.
type Price struct {
	Input      *float64 `toml:"input" json:"input,omitempty"`
	Output     *float64 `toml:"output" json:"output,omitempty"`
	CacheRead  *float64 `toml:"cache_read" json:"cache_read,omitempty"`
	CacheWrite *float64 `toml:"cache_write" json:"cache_write,omitempty"`
}
