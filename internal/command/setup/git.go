package setup

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

// GitInput is the input of setup git.
type GitInput struct {
	Global bool `json:"global,omitempty" help:"for all your repositories, not only this one"`
	Remove bool `json:"remove,omitempty" help:"take the drivers out again"`
}

func gitOp() *op.Op {
	return op.Define(op.Spec{
		Name: "setup git", Group: setupGroup, Effect: op.Write,
		Summary: "Make git diff and merge notebooks by cell",
		Help: "It adds one line to .gitattributes, which you may commit, and the drivers to git's configuration, " +
			"which each clone needs for itself. All else in both stays as it is.",
		Examples: "nbkeel setup git\nnbkeel setup git --global\nnbkeel setup git --remove",
	}, setupGit)
}

const (
	diffArguments = " git diff --"
	// stripperDiff is the command of the diff driver to which nbstripout gives notebooks, in a file that outranks
	// .gitattributes. nbstripout sets only that driver's textconv, so both work, whichever is set up first.
	stripperDiff = "diff.ipynb.command"
)

func setupGit(ctx context.Context, call *op.Call, in *GitInput) (*Report, error) {
	config := git.Config{Client: git.Client{Dir: call.Dir, Env: call.Env}, Global: in.Global}
	path, err := attributesFile(ctx, call, config)
	if err != nil {
		return nil, err
	}
	if _, err := call.Resolve(op.Path(path)); err != nil {
		return nil, err
	}
	self, err := program()
	if err != nil {
		return nil, err
	}
	report := &Report{Changed: []string{}}
	settings := drivers(self)
	if old, _ := config.Get(ctx, stripperDiff); old == "" || strings.HasSuffix(old, diffArguments) {
		settings = append(settings, [2]string{stripperDiff, settings[0][1]})
	}
	for _, setting := range settings {
		if in.Remove {
			setting[1] = ""
		}
		if changed, err := config.Set(ctx, setting[0], setting[1]); err != nil {
			return nil, err
		} else if changed {
			report.Changed = append(report.Changed, setting[0])
		}
	}
	changed, rival, err := editAttributes(path, !in.Remove)
	if err != nil {
		return nil, fault.New(fault.IO, "can't change %s: %v", call.Name(path), err).Next("check that you may write it, and run this again")
	}
	if changed {
		report.Changed = append(report.Changed, call.Name(path))
	}
	if rival != "" && !in.Remove {
		report.Notes = append(report.Notes, "nbkeel's line takes precedence over `"+rival+"`, which is kept")
	}
	report.Message = in.outcome(len(report.Changed) > 0)
	return report, nil
}

func (in *GitInput) outcome(changed bool) string {
	where := "in this repository"
	if in.Global {
		where = "in all your repositories"
	}
	switch {
	case in.Remove && changed:
		return "git no longer uses nbkeel " + where
	case in.Remove:
		return "git was not set to use nbkeel " + where
	case changed:
		return "git now diffs and merges notebooks with nbkeel " + where
	}
	return "git already diffs and merges notebooks with nbkeel " + where
}

// drivers returns git's settings. Git gives each command to a shell, after it has expanded % in the
// merge driver's. It quotes %P itself.
func drivers(self string) [][2]string {
	word := textview.Word(filepath.ToSlash(self))
	return [][2]string{
		{"diff.nbkeel.command", word + diffArguments},
		{"merge.nbkeel.driver", strings.ReplaceAll(word, "%", "%%") + " git merge -- %O %A %B %P"},
	}
}

func attributesFile(ctx context.Context, call *op.Call, config git.Config) (string, error) {
	if !config.Global {
		top, err := config.Top(ctx, "run it in a git repository, or give --global")
		return filepath.Join(top, ".gitattributes"), err
	}
	if named, err := config.Path(ctx, "core.attributesFile"); err != nil || named != "" {
		return named, err
	}
	home, folder := cmp.Or(call.Getenv("HOME"), call.Getenv("USERPROFILE")), call.Getenv("XDG_CONFIG_HOME")
	if home == "" && folder == "" {
		return "", fault.New(fault.Usage, "there is no home folder to keep git's attributes in").Next("set HOME")
	}
	return filepath.Join(cmp.Or(folder, filepath.Join(home, ".config")), "git", "attributes"), nil
}
