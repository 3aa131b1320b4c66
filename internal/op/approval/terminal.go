package approval

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Render shows the request whole: an approval holds for all of it, so none is clipped.
func (a *Approval) Render(p *textview.Page) {
	p.Text(textview.Revealed(fmt.Sprintf("%s: %s asks to %s", a.ID, a.Agent, a.Title)))
	for line := range strings.Lines(textview.Revealed(a.Shown)) {
		p.Text("  │ " + line)
	}
	for _, fact := range a.Follows {
		p.Text("  " + textview.Revealed(fact))
	}
}

// Prompt puts an approval to the person at a terminal, and gives their answer. readLine returns an error
// when there will be no line, as when the approval has been answered elsewhere.
func (a *Approval) Prompt(person *op.Caller, out io.Writer, readLine func() (string, error)) error {
	page := &textview.Page{}
	a.Render(page)
	_, _ = io.WriteString(out, page.String())
	choices := fmt.Sprintf("allow? y: once, a: always for %s here, ", a.Kind())
	if a.Editable {
		choices += "e: edit, "
	}
	for {
		_, _ = io.WriteString(out, choices+"n [REASON]: deny > ")
		line, err := readLine()
		if err != nil {
			return err
		}
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		answer := Answer{By: person.Who(), Allowed: true}
		switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
		case rest == "" && (word == "y" || word == "yes"):
		case rest == "" && (word == "a" || word == "always"):
			answer.Always = true
		case word == "n" || word == "no":
			answer.Allowed, answer.Reason = false, strings.TrimSpace(rest)
		case rest == "" && a.Editable && (word == "e" || word == "edit"):
			if answer.Input, err = a.editIn(person); err != nil {
				_, _ = fmt.Fprintln(out, err)
				continue
			}
		default:
			continue
		}
		return a.Decide(answer)
	}
}

func (a *Approval) editIn(person *op.Caller) ([]byte, error) {
	path, text := a.path(".txt"), a.Text()
	defer os.Remove(path)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return nil, err
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(person.Getenv("VISUAL")), strings.TrimSpace(person.Getenv("EDITOR")), "vi"))
	editor := exec.Command(words[0], append(words[1:], path)...)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return nil, fmt.Errorf("the editor %s: %w; set EDITOR to another", words[0], err)
	}
	edited, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(text, "\n") { // editors add one
		return a.WithText(strings.TrimSuffix(string(edited), "\n"))
	}
	return a.WithText(string(edited))
}
