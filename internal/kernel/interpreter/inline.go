package interpreter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pelletier/go-toml/v2"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Inline is the environment that a notebook declares in a PEP 723 block. Notebooks that declare the same share it.
type Inline struct {
	Dependencies []string       `toml:"dependencies"`
	Python       string         `toml:"requires-python"`
	Tool         map[string]any `toml:"tool"`

	block  string
	prefix string
	folder string // the notebook's, if the block may name a path
}

var (
	inlineBlock = lazyregexp.Regexp(`(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$`)
	commentSign = lazyregexp.Regexp(`(?m)^# ?`)
	localPath   = lazyregexp.Regexp(`\bpath\s*=|file:|find-links|\.[/\\]`)
)

// inline returns nil for a notebook with no such block.
func (s Search) inline(nb *notebook.Notebook) (found *Inline, err error) {
	for _, c := range nb.Cells() {
		if c.Type() != notebook.Code || !strings.Contains(c.Source(), "/// script") {
			continue
		}
		for _, match := range inlineBlock().FindAllStringSubmatch(strings.ReplaceAll(c.Source(), "\r\n", "\n"), -1) {
			if found != nil {
				return nil, fault.New(fault.Usage, "%s has a second `# /// script` block", textview.CellName(c)).Next("declare all packages in one")
			}
			found = &Inline{block: match[0] + "\n"}
			if err := toml.Unmarshal([]byte(commentSign().ReplaceAllString(match[1], "")), found); err != nil {
				return nil, fault.New(fault.Usage, "the `# /// script` block of %s can't be read: %v", textview.CellName(c), err).
					Next(`correct its TOML, as in: # dependencies = ["polars"]`)
			}
			if localPath().MatchString(found.block) {
				found.folder = s.Ref.Dir()
			}
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %#v %q", slices.Sorted(slices.Values(found.Dependencies)), found.Python, found.Tool, found.folder))
			found.prefix = filepath.Join(statedir.Root(), "environments", fmt.Sprintf("%.8x", sum))
		}
	}
	return found, nil
}

func (i *Inline) choice() Choice {
	python := filepath.Join(i.prefix, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(i.prefix, "Scripts", "python.exe")
	}
	choice := pythonChoice(python, "for the notebook's `# /// script` block")
	choice.Inline, choice.FromWorkspace = i, true
	return choice
}

func (i *Inline) marker() string { return filepath.Join(i.prefix, "nbkeel-installed") }

// ToInstall says what has to be installed before the kernel can start, for the user to agree to; or returns "".
func (c Choice) ToInstall() string {
	if c.Inline == nil {
		return ""
	}
	if _, err := os.Stat(c.Inline.marker()); err == nil && isProgram(c.Python) {
		return ""
	}
	what := "uv would make an environment for the notebook's `# /// script` block"
	if len(c.Inline.Dependencies) > 0 {
		what += ", and install " + strings.Join(c.Inline.Dependencies, ", ")
	}
	if c.Inline.Tool["uv"] != nil {
		what += ", with the block's own settings for uv, which may name other sources"
	}
	return what
}

// Install makes the environment that the notebook declares.
func (s Search) Install(ctx context.Context, choice Choice, env []string) error {
	uv, inline := s.LookPath("uv"), choice.Inline
	if uv == "" {
		return fault.New(fault.NotFound, "the notebook declares its packages in a `# /// script` block, and there is no uv on PATH to install them").
			Next("pip install uv, or name an environment that has them with --python")
	}
	dir, err := statedir.Dir("environments")
	if err != nil {
		return err
	}
	lock := flock.New(inline.prefix + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if choice.ToInstall() == "" { // another process was first
		return nil
	}
	script := filepath.Join(cmp.Or(inline.folder, dir), ".nbkeel-"+filepath.Base(inline.prefix)+".py") // uv takes paths from its folder
	if err := errors.Join(os.RemoveAll(inline.prefix), os.WriteFile(script, []byte(inline.block), 0o600)); err != nil {
		return err
	}
	defer os.Remove(script)
	cmd := exec.CommandContext(ctx, uv, "sync", "--quiet", "--active", "--script", script)
	cmd.Dir, cmd.Env = dir, append(slices.Clone(env), "VIRTUAL_ENV="+inline.prefix, "NO_COLOR=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		return cmp.Or[error](context.Cause(ctx), fault.New(fault.Kernel, "uv could not install the notebook's packages:\n%s",
			textview.Clip(strings.TrimSpace(string(output)), 400, "")).Next("correct its `# /// script` block, or check the network"))
	}
	return os.WriteFile(inline.marker(), nil, 0o600)
}
