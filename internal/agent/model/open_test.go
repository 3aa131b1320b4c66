package model

import (
	"strings"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

func TestNamesAndAddresses(t *testing.T) {
	agents := &workspace.Agents{Providers: map[string]workspace.Provider{
		"lab": {URL: "http://127.0.0.1:1/v1"}, "bare": {}, "odd": {API: "soap"}, "locked": {URL: "http://127.0.0.1:1", Key: "LAB_KEY"},
	}}
	env := map[string]string{"OPENAI_API_BASE": "http://127.0.0.1:2/v1/", "ANTHROPIC_BASE_URL": "http://127.0.0.1:3", "OLLAMA_HOST": "127.0.0.4"}
	env["AZURE_OPENAI_ENDPOINT"], env["AZURE_OPENAI_API_KEY"] = "https://shop.test/", "azure-key"
	getenv := func(name string) string { return env[name] }
	for name, want := range map[string]string{
		"lab:org/model":         "lab:org/model http://127.0.0.1:1/v1 openai",
		"openai/gpt-4o":         "openai:gpt-4o http://127.0.0.1:2/v1/ openai",
		"anthropic-chat:claude": "anthropic:claude http://127.0.0.1:3 anthropic",
		"ollama_chat/qwen3:8b":  "ollama:qwen3:8b http://127.0.0.4:11434/v1 openai",
		"azure:deployed":        "azure:deployed https://shop.test/openai/v1 responses",
	} {
		m, err := Open(agents, name, getenv)
		if err != nil {
			t.Fatal(err)
		}
		same(t, m.Name()+" "+m.settings.URL+" "+m.settings.API, want)
	}
	for name, want := range map[string]string{
		"gpt-4o": "write PROVIDER:MODEL", "lab:": "write PROVIDER:MODEL", "nobody:m": "add [providers.nobody]", "bare:m": "no usable address",
		"bedrock:m": "set AWS_REGION", "odd:m": `api = "soap"`, "gemini:m": "nbkeel secret set GEMINI_API_KEY", "locked:m": "nbkeel secret set LAB_KEY",
	} {
		_, err := Open(agents, name, getenv)
		failsWith(t, err, want)
	}
	_, err := Open(&workspace.Agents{Untrusted: true}, "lab:m", getenv)
	failsWith(t, err, "nbkeel trust")
}

func TestCosts(t *testing.T) {
	const million = 1_000_000
	plain, read := Usage{InputTokens: million, OutputTokens: million}, Usage{CacheReadTokens: million}
	prices := map[string]workspace.Price{"free": {Input: new(0.0), Output: new(0.0)}, "half": {Input: new(1.0)}}
	for _, c := range []struct {
		provider, id string
		usage        Usage
		want         *float64
	}{
		{"anthropic", "claude-haiku-4-5", plain, new(6.0)},
		{"anthropic", "claude-sonnet-4-6", Usage{CacheReadTokens: million, CacheWriteTokens: million}, new(4.05)},
		{"anthropic", "claude-haiku", plain, nil},
		{"openai", "gpt-4o", read, new(1.25)},
		{"openai", "gpt-5.4", read, new(0.25)},
		{"openai", "gpt-5.4-pro", read, nil},
		{"gemini", "gemini-3.5-flash-lite", read, new(0.03)},
		{"ollama", "gpt-4o", plain, nil},
		{"ollama", "free", read, new(0.0)},
		{"ollama", "half", plain, nil},
	} {
		t.Run(c.id, func(t *testing.T) {
			m := &Model{provider: c.provider, id: c.id, settings: workspace.Provider{Prices: prices}}
			same(t, m.Cost(c.usage), c.want)
		})
	}
}

func TestAListPriceComesWithItsDate(t *testing.T) {
	m, err := Open(nil, "anthropic:claude-sonnet-4-6", modeltest.New(t, modeltest.Turn{Text: "hi"}).Getenv)
	same(t, err, nil)
	_, date, _ := strings.Cut(Sum(complete(t, m, hello).Usage).String(), " at the list prices of ")
	_, err = time.Parse(time.DateOnly, date)
	same(t, err, nil)
}

func TestSum(t *testing.T) {
	priced := Usage{InputTokens: 10, CacheReadTokens: 5, Cost: new(0.25)}
	same(t, Sum(Usage{}, priced, priced).String(), "30 tokens, $0.5000")
	same(t, Sum(Usage{OutputTokens: 1}, priced).String(), "16 tokens, cost unknown")
	same(t, Sum(priced, Usage{Uncounted: true}).String(), "at least 15 tokens, cost unknown")
	same(t, Sum(), Usage{})
}

func TestAVendorsKeyDoesNotLeaveTheMachineUnencrypted(t *testing.T) {
	for address, want := range map[string]string{"http://gpu.test/v1": "", "https://gpu.test/v1": "vendors-key", "http://localhost:1/v1": "vendors-key"} {
		env := map[string]string{"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "vendors-key"}
		m, err := Open(nil, "openai:m", func(name string) string { return env[name] })
		if err != nil {
			t.Fatal(err)
		}
		same(t, m.key, want)
	}
}
