package model

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/loopback"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A preset is a provider that needs no settings.
type preset struct {
	name, api, url string
	urlVariables   []string
	keys           []string
}

const bedrockKey = "AWS_BEARER_TOKEN_BEDROCK"

var presets = []preset{
	{"anthropic", anthropicAPI, "https://api.anthropic.com", []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"}, []string{"ANTHROPIC_API_KEY"}},
	{"openai", chatAPI, "https://api.openai.com/v1", []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, []string{"OPENAI_API_KEY"}},
	{"gemini", chatAPI, "https://generativelanguage.googleapis.com/v1beta/openai", []string{"GEMINI_BASE_URL"}, []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}},
	{"azure", responsesAPI, "", []string{"AZURE_OPENAI_ENDPOINT"}, []string{"AZURE_OPENAI_API_KEY"}},
	{"bedrock", bedrockAPI, "", []string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME"}, []string{bedrockKey}},
	{"ollama", chatAPI, "http://127.0.0.1:11434/v1", []string{"OLLAMA_API_BASE", "OLLAMA_HOST"}, nil},
}

var awsRegion = lazyregexp.Regexp(`^[a-z]+(-[a-z]+)+-\d+$`)

// Providers lists the names that may stand before a model's.
func Providers(agents *workspace.Agents) []string {
	var names []string
	if agents != nil {
		names = slices.Collect(maps.Keys(agents.Providers))
	}
	for _, p := range presets {
		names = append(names, p.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Open finds the model called PROVIDER:MODEL or PROVIDER/MODEL, and its key. It sends nothing.
func Open(agents *workspace.Agents, name string, getenv func(string) string) (*Model, error) {
	agents = cmp.Or(agents, &workspace.Agents{})
	known := strings.Join(Providers(agents), ", ")
	at := strings.IndexAny(name, ":/")
	if at <= 0 || at == len(name)-1 {
		return nil, fault.New(fault.Usage, "%q is not a model's name", name).Next("write PROVIDER:MODEL, where the provider is one of %s", known)
	}
	m := &Model{provider: name[:at], id: name[at+1:], sleep: retry.Sleep}
	if _, own := agents.Providers[m.provider]; !own {
		m.provider = canonical(m.provider)
	}
	settings, own := agents.Providers[m.provider]
	var base preset
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.name == m.provider }); i >= 0 {
		base = presets[i]
	} else if !own {
		err := fault.New(fault.NotFound, "there is no provider called %q, only %s", m.provider, known)
		if agents.Untrusted {
			return nil, err.Next("if this workspace's settings name it, run: nbkeel trust")
		}
		return nil, err.Next("add [providers.%s] with its url to %s", m.provider, workspace.UserSettingsPath())
	}
	if err := m.configure(settings, base, getenv); err != nil {
		return nil, err
	}
	if m.settings.API == bedrockAPI {
		base.keys = []string{bedrockKey}
	}
	learnKeys(agents, getenv)
	if err := m.findKey(base, getenv); err != nil {
		return nil, err
	}
	return m, nil
}

// Diagnose reports whether the user has set a provider up, or says why none of its models could be opened.
// A preset with neither a key nor an address is just not used.
func Diagnose(agents *workspace.Agents, provider string, getenv func(string) string) (ready bool, err error) {
	m, err := Open(agents, provider+":*", getenv)
	if _, named := agents.Providers[provider]; named || err == nil {
		return err == nil && (named || m.key != ""), err
	}
	base := presets[slices.IndexFunc(presets, func(p preset) bool { return p.name == provider })]
	begun := slices.ContainsFunc(slices.Concat(base.keys, base.urlVariables), func(name string) bool {
		value, _ := secret.Lookup(name, getenv)
		return value != ""
	})
	if fault.Is(err, fault.NotFound) || fault.Is(err, fault.BadSettings) && !begun {
		return false, nil
	}
	return false, err
}

// canonical turns Jupyter AI's other names for the presets into ours.
func canonical(provider string) string {
	switch provider {
	case "anthropic-chat", "openai-chat":
		return strings.TrimSuffix(provider, "-chat")
	case "ollama_chat":
		return "ollama"
	}
	return provider
}

func (m *Model) configure(s workspace.Provider, base preset, getenv func(string) string) error {
	source := "url under [providers." + m.provider + "]"
	for _, variable := range base.urlVariables {
		if value := getenv(variable); s.URL == "" && value != "" {
			if s.URL, source = value, variable; base.name == "ollama" {
				s.URL = ollamaURL(value)
			}
		}
	}
	if s.URL = cmp.Or(s.URL, base.url); base.name == "openai" && s.URL == base.url { // its newer models have tools only there
		base.api = responsesAPI
	}
	switch s.API = cmp.Or(s.API, base.api, chatAPI); s.API {
	case anthropicAPI, chatAPI, responsesAPI:
	case bedrockAPI:
		if s.Region = cmp.Or(s.Region, getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")); !awsRegion().MatchString(s.Region) {
			return fault.New(fault.BadSettings, "the provider %s has no region such as eu-west-1", m.provider).
				Next("set AWS_REGION, or region under [providers.%s]", m.provider)
		}
		s.URL = cmp.Or(s.URL, "https://bedrock-runtime."+s.Region+".amazonaws.com")
	default:
		return fault.New(fault.BadSettings, "the provider %s has api = %q", m.provider, s.API).Next(`set it to "anthropic", "bedrock", "openai" or "responses"`)
	}
	if u, err := url.Parse(s.URL); base.name == "azure" && s.URL == "" {
		return fault.New(fault.BadSettings, "the provider azure has no address").Next("set AZURE_OPENAI_ENDPOINT to https://RESOURCE.openai.azure.com")
	} else if base.name == "azure" && err == nil && strings.Trim(u.Path, "/") == "" {
		s.URL = u.JoinPath("openai/v1").String()
	}
	if u, err := url.Parse(s.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fault.New(fault.BadSettings, "the provider %s has no usable address", m.provider).Next("set %s to one such as http://127.0.0.1:8080/v1", source)
	}
	s.Retries, s.StallSeconds = cmp.Or(s.Retries, new(4)), cmp.Or(s.StallSeconds, 300)
	negative := *s.Retries < 0 || s.StallSeconds < 0 || s.MaxTokens < 0
	for _, p := range s.Prices {
		negative = negative || slices.ContainsFunc(rates(p), func(rate *float64) bool { return rate != nil && *rate < 0 })
	}
	if negative {
		return fault.New(fault.BadSettings, "the provider %s has a negative number in its settings", m.provider).
			Next("correct it under [providers.%s]", m.provider)
	}
	m.settings = s
	return nil
}

// learnKeys has every provider's key in the environment redacted, so that none is sent to another. A short one stands in for none.
func learnKeys(agents *workspace.Agents, getenv func(string) string) {
	names := []string{"ANTHROPIC_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
	for _, p := range presets {
		names = append(names, p.keys...)
	}
	for _, p := range agents.Providers {
		names = append(names, p.Key)
	}
	for _, name := range names {
		if value := strings.TrimSpace(getenv(name)); len(value) >= 16 {
			secret.Learn(name, value)
		}
	}
}

// findKey insists on a key only where one is sure to be needed: a local server often takes none.
func (m *Model) findKey(base preset, getenv func(string) string) error {
	names, needed := base.keys, base.keys != nil && m.settings.URL == base.url || base.name == "azure"
	if m.settings.Key != "" {
		names, needed = []string{m.settings.Key}, true
	} else if u, _ := url.Parse(m.settings.URL); u.Scheme == "http" && !loopback.Is(u.Hostname()) {
		return nil // a vendor's key is not sent unencrypted to another machine, unless the settings name it
	}
	for _, name := range names {
		key, err := secret.Lookup(name, getenv)
		switch {
		case key != "":
			m.key, m.settings.Key = strings.TrimSpace(key), name
			return nil
		case err != nil && needed:
			return err
		}
	}
	if needed {
		return fault.New(fault.NotFound, "%s needs the credential %s, which is not set", m.Name(), names[0]).Next("nbkeel secret set %s", names[0])
	}
	if len(names) > 0 {
		m.settings.Key = names[0]
	}
	return nil
}
