package chat

import (
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// briefing tells a persona what it can't know: where it is, if it has seen nothing yet; why it was refused;
// and what has been said since the last message that it saw.
func (c *Chat) briefing(messages []Message, seen string) (blocks []acp.ContentBlock) {
	if seen == "" {
		text := fmt.Sprintf("You are %s in an nbkeel chat, in the folder %s. Read, edit and run notebooks only with the tools of the nbkeel server. "+
			"Just make the calls that you need: the user is asked about each change, and you hear if they refuse.", c.Persona(), c.reach)
		if c.state.Notebook != "" {
			text += " The chat is about the notebook " + audit.Name(c.reach, audit.File(c.Root, c.state.Notebook)) + "."
		}
		blocks = append(blocks, acp.TextBlock(text+"\n\n"))
	}
	if refusals := lastRefusals(messages, c.Persona()); len(refusals) > 0 {
		blocks = append(blocks, acp.TextBlock("Why requests in your last turn were refused:\n- "+strings.Join(refusals, "\n- ")+"\n\n"))
	}
	messages = messages[slices.IndexFunc(messages, func(m Message) bool { return seen != "" && m.ID == seen })+1:]
	if text := story(messages, 2*c.ws.Limits.ResultTokens); text != "" {
		blocks = append(blocks, acp.TextBlock("The chat so far, for your information:\n<chat>\n"+text+"</chat>\n\n"))
	}
	return blocks
}

func lastRefusals(messages []Message, persona string) []string {
	for _, m := range slices.Backward(messages) {
		if m.Sender == persona && m.Metadata.Details != nil {
			return m.Metadata.Details.Refusals
		}
	}
	return nil
}

// story retells the latest messages that fit in a budget of tokens.
func story(messages []Message, budget int) string {
	var told []string
	room := budget
	for i, m := range slices.Backward(messages) {
		text := m.Body
		if details := m.Metadata.Details; details != nil {
			for _, call := range details.Tools {
				text += fmt.Sprintf("\n(tool: %s, %s)", textview.Shorten(call.Title, 120), call.Status)
			}
		}
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		text = m.Sender + ": " + textview.Clip(text, budget/4, "") + "\n"
		if room -= textview.Tokens(text); room < 0 {
			told = append(told, fmt.Sprintf("[%s left out]\n", textview.Count(i+1, "earlier message")))
			break
		}
		told = append(told, text)
	}
	slices.Reverse(told)
	return strings.Join(told, "")
}
