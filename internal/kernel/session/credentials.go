package session

import (
	"slices"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/notebook"
)

// CheckCredentials names all the credentials that code needs and can't get, before any of it runs.
func CheckCredentials(doc *document.Document, sources ...string) error {
	language := doc.Language()
	if slices.Contains([]string{"javascript", "typescript", "kotlin", "groovy", "scala"}, language) {
		return nil // there, a placeholder is the language's own way to put a value into a string
	}
	var missing []string
	for _, source := range sources {
		for _, name := range pysource.Credentials(source) {
			if !pysource.IsPython(language) {
				return fault.New(fault.Usage, "%s can be resolved only in Python, and this notebook is in %s", secret.Placeholder(name), language).
					Next("set an environment variable before the kernel starts, and read that in the cell")
			}
			value, err := secret.Lookup(name, doc.Getenv)
			if err != nil {
				return err
			}
			if value == "" && !slices.Contains(missing, name) {
				missing = append(missing, name)
			}
		}
	}
	if missing != nil {
		return secret.Missing(missing...)
	}
	return nil
}

// CheckCells is CheckCredentials for cells.
func CheckCells(doc *document.Document, cells []*notebook.Cell) error {
	var sources []string
	for _, c := range cells {
		sources = append(sources, c.Source())
	}
	return CheckCredentials(doc, sources...)
}

func supplier(getenv func(string) string) kernel.Supplier {
	return func(name string) (string, error) {
		value, err := secret.Lookup(name, getenv)
		if value == "" && err == nil {
			return "", secret.Missing(name)
		}
		if !utf8.ValidString(value) { // JSON would change it on its way
			return "", fault.New(fault.Usage, "the value of the credential %s is not UTF-8 text", name).Next("give it as base64, and decode it in the cell")
		}
		return value, err
	}
}

// supplier gives a replay the values that the step had, since it is to rebuild the state as it was.
func (s Step) supplier() kernel.Supplier {
	return func(name string) (string, error) {
		if value, ok := s.credentials[name]; ok {
			return value, nil
		}
		return "", secret.Missing(name)
	}
}

// SameCredentials reports whether the stage would be given the values that it had.
func (s Stage) SameCredentials(getenv func(string) string) bool {
	for name, then := range s.Credentials() {
		if now, _ := secret.Get(name, getenv); now != then {
			return false
		}
	}
	return true
}

// hideNames takes out of an execution the files whose names hold a value, which its stamp would give away.
func hideNames(run *freshness.Execution) {
	set, before := secret.Current(), len(run.Files)
	run.Files = slices.DeleteFunc(run.Files, func(f freshness.FileUse) bool { return set.Redact(f.Name) != f.Name })
	if len(run.Files) < before && run.Facts != nil {
		run.Facts.Blind = "it used a file whose name holds a credential"
	} else if len(run.Files) < before {
		run.Complete = false
	}
}
