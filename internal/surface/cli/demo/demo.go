// Package demo holds the example notebook, and the commands that `nbkeel demo` plays on it.
package demo

import (
	"embed"
	"os"
)

// Notebook is the name of the example.
const Notebook = "sales.ipynb"

//go:embed sales.ipynb orders.csv
var files embed.FS

// Unpack copies the example into a new temporary folder.
func Unpack() (string, error) {
	dir, err := os.MkdirTemp("", "nbkeel-demo-")
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, files)
}

// A Step is one command, and the exit status that it should have.
type Step struct {
	Why    string
	Args   []string
	Status int
}

// Steps returns the demo's commands.
func Steps() []Step {
	return []Step{
		{Why: "Run the notebook in a kernel that stays alive.", Args: []string{"run", Notebook}},
		{Why: "Change one number. No other byte of the file moves.", Args: []string{"edit", Notebook, "rate", "--old", "0.20", "--new", "0.25"}},
		{Why: "The output that rests on it is no longer true, and nbkeel knows why.", Args: []string{"status", Notebook}},
		{Why: "Run only what is needed.", Args: []string{"run", Notebook, "--stale"}},
		{Why: "A clean kernel gives the same from the top.", Args: []string{"verify", Notebook}},
	}
}
