package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// askApproval puts an approval to the person at a terminal, and sends their answer. readLine returns an error
// when there will be no line, as when the approval has been answered elsewhere.
func (c *CLI) askApproval(ctx context.Context, a *approval.Approval, person op.Caller, readLine func() (string, error)) error {
	page := &textview.Page{}
	a.Render(page)
	write(c.Stderr, page.String())
	choices := fmt.Sprintf("allow? y: once, a: always for %s here, ", a.Kind())
	if a.Editable {
		choices += "e: edit, "
	}
	for {
		write(c.Stderr, choices+"n [REASON]: deny > ")
		line, err := readLine()
		if err != nil {
			return err
		}
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		allow := &approvals.AllowInput{ID: a.ID}
		request := c.Dispatcher.Request("approvals allow", allow, person)
		switch word = strings.ToLower(strings.TrimRight(word, ",:")); {
		case rest == "" && (word == "y" || word == "yes"):
		case rest == "" && (word == "a" || word == "always"):
			allow.Always = true
		case word == "n" || word == "no":
			request = c.Dispatcher.Request("approvals deny", &approvals.DenyInput{ID: a.ID, Reason: strings.TrimSpace(rest)}, person)
		case rest == "" && a.Editable && (word == "e" || word == "edit"):
			source, err := inEditor(&person, a.Text())
			if err == nil {
				_, err = a.WithText(source)
			}
			if allow.Source = &source; err != nil {
				write(c.Stderr, err.Error()+"\n")
				continue
			}
		default:
			continue
		}
		_, err = c.Dispatcher.Do(ctx, request)
		return err
	}
}

// inEditor has a person edit a text in their own editor.
func inEditor(person *op.Caller, text string) (string, error) {
	dir, err := statedir.Dir("approvals")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, rand.Text()+".txt")
	defer os.Remove(path)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", err
	}
	words := strings.Fields(cmp.Or(strings.TrimSpace(person.Getenv("VISUAL")), strings.TrimSpace(person.Getenv("EDITOR")), "vi"))
	editor := exec.Command(words[0], append(words[1:], path)...)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return "", fmt.Errorf("the editor %s: %w; set EDITOR to another", words[0], err)
	}
	edited, err := os.ReadFile(path)
	if !strings.HasSuffix(text, "\n") { // editors add one
		return strings.TrimSuffix(string(edited), "\n"), err
	}
	return string(edited), err
}
