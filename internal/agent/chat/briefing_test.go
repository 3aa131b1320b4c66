package chat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

func TestALongStoryKeepsItsEndAndDeclaresTheCut(t *testing.T) {
	var messages []Message
	for i := range 1000 {
		messages = append(messages, Message{Sender: "ann", Body: fmt.Sprint("message ", i)})
	}
	text := story(append(messages, Message{Sender: "pat", Body: strings.Repeat("word ", 10_000) + "the end"}), 1000)
	first, rest, _ := strings.Cut(text, "\n")
	if !strings.HasSuffix(first, "earlier messages left out]") || !strings.Contains(rest, "message 998\nann: message 999\npat: ") ||
		!strings.HasSuffix(rest, "the end\n") || textview.Tokens(text) > 1200 {
		t.Errorf("got %d tokens:\n%s", textview.Tokens(text), text)
	}
}
