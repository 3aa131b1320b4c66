package web

import (
	"fmt"
	"html/template"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/diff/htmldiff"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

// functions are those that every template may call.
func functions() template.FuncMap {
	return template.FuncMap{
		"ago": ago, "count": textview.Count, "shorten": textview.Shorten, "visible": textview.Visible, "notebookURL": notebookURL,
		"chatURL":  chatURL,
		"markdown": htmlview.Markdown, "diff": htmlview.Diff,
		"value": htmlview.Value,
		"change": func(c diff.Cell, language string) template.HTML {
			return htmldiff.Change(c, language, secret.Current())
		},
		"entries": htmldiff.Entries, "hasPage": hasPage, "textOf": textOf,
		"ticks": func(text string) [][]string { return slices.Collect(slices.Chunk(strings.Split(text, "`"), 2)) },
		"words": func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	}
}

// ago changes at most once a minute, so that a page which is otherwise the same need not be sent again.
func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf("%d min ago", since/time.Minute)
	case since < 24*time.Hour:
		return fmt.Sprintf("%d h ago", since/time.Hour)
	case since < 7*24*time.Hour:
		return textview.Count(int(since/(24*time.Hour)), "day") + " ago"
	}
	return t.Local().Format("2 Jan 2006")
}

// notebookURL is the page of a notebook, given by its path from the visitor's folder.
func notebookURL(path string) string {
	return (&url.URL{Path: "/nb/" + filepath.ToSlash(path)}).EscapedPath()
}

func chatURL(path string) string { return "/chat" + strings.TrimPrefix(notebookURL(path), "/nb") }

// textOf is a result as the command line shows it.
func textOf(result op.Result) string {
	p := &textview.Page{}
	result.Render(p)
	return strings.TrimSpace(p.String())
}
