package model

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// checkContext refuses a reply to a prompt that Ollama has cut to fit its context. It says nothing of that, and its
// OpenAI-compatible API can't ask for more. So this goes by a prompt that is too long at 4 bytes for each token, and
// by a count that is too low at 5.
func (m *Model) checkContext(ctx context.Context, r Request, reply Reply) error {
	size, _ := textSize(r)
	if m.provider != "ollama" || 5*(reply.Usage.InputTokens+reply.Usage.CacheReadTokens) >= size {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(strings.TrimRight(m.settings.URL, "/"), "/v1")+"/api/ps", nil)
	response, err := client.Do(request)
	if err != nil {
		return nil //nolint:nilerr // then it is no Ollama
	}
	defer response.Body.Close()
	var loaded struct {
		Models []struct {
			Name    string
			Context int `json:"context_length"`
		}
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&loaded)
	for _, model := range loaded.Models {
		if (model.Name == m.id || model.Name == m.id+":latest") && 0 < model.Context && model.Context < size/4 {
			return fault.New(fault.Limit, "%s saw only a part of the prompt, which has about %d tokens where Ollama allows it %d",
				m.Name(), size/4, model.Context).
				Next("raise the context length in Ollama's settings, or start it with OLLAMA_CONTEXT_LENGTH=%d", max(32768, size/2))
		}
	}
	return nil
}

// ollamaURL completes the short forms that Ollama's own variables allow, such as a bare host.
func ollamaURL(address string) string {
	if !strings.Contains(address, "://") {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "11434")
		}
		address = "http://" + address
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1") + "/v1"
}
