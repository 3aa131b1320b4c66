package freshness

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// The state behind %%ai cells is one name for each alias and each setting, and one for the conversation.
const (
	aiState      = "@ai."
	aliasState   = aiState + "alias."
	historyState = aiState + "history"
)

// addAI adds what an %ai magic, or the %config line for one, does to that state.
func (p *prediction) addAI(call pysource.Call) {
	words := call.Strings
	if call.Name == "%config" && len(words) > 0 {
		if setting, ok := strings.CutPrefix(words[0], "AiMagics."); ok {
			setting, _, _ = strings.Cut(setting, "=")
			if p.writes = append(p.writes, aiState+setting); setting == "max_history" {
				p.writes = append(p.writes, historyState)
			}
		}
	}
	switch {
	case call.Name != "%ai":
	case len(words) > 1 && slices.Contains([]string{"alias", "dealias", "register", "update", "delete"}, words[0]):
		p.writes = append(p.writes, aliasState+words[1])
	case len(words) == 1 && words[0] == "reset":
		p.writes = append(p.writes, historyState)
	case p.own.Foreign || len(words) > 0 && words[0] == "fix":
		names := []string{aiState + "max_history", aiState + "initial_aliases", aiState + "initial_language_model", aiState + "default_language_model"}
		for _, word := range words {
			names = append(names, aliasState+word)
		}
		for _, name := range names {
			if p.walk.origins[name].cell != nil {
				p.reads = append(p.reads, name)
			}
		}
		if p.walk.origins[names[0]].cell != nil {
			p.reads, p.writes = append(p.reads, historyState), append(p.writes, historyState)
		}
	}
}

// describeAI puts a name of that state into words.
func describeAI(name string) string {
	if alias, ok := strings.CutPrefix(name, aliasState); ok {
		return "the model alias " + alias
	}
	if name == historyState {
		return "the conversation with the models"
	}
	return "the setting AiMagics." + strings.TrimPrefix(name, aiState)
}
