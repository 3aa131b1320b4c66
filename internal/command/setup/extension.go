package setup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const extensionID, vsixName = "nbkeel.nbkeel", "nbkeel.vsix"

// beside looks where an archive and a wheel put an extension, from the program's folder. It returns "" for a build that has none.
func beside(program string, places ...string) string {
	for _, place := range places {
		path := filepath.Join(filepath.Dir(workspace.Resolve(program)), filepath.FromSlash(place))
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// setUpExtension installs or removes the extension, and says how that went, or "" if there was nothing to do. An editor has
// it for all projects, so it is not removed with the tools of one.
func (h host) setUpExtension(ctx context.Context, program string, in *HostInput) string {
	vsix, editor := beside(program, vsixName, "../share/nbkeel/"+vsixName), ""
	for _, name := range h.editors {
		if path, err := exec.LookPath(name); err == nil && editor == "" {
			editor = path
		}
	}
	args, done := []string{"--install-extension", vsix, "--force"}, "installed"
	switch {
	case in.Remove && (!in.Global || editor == ""):
		return ""
	case in.Remove:
		args, done = []string{"--uninstall-extension", extensionID}, "removed"
	case vsix == "":
		return "the editor's extension is not installed, as this build of nbkeel came without it; a wheel has it"
	case editor == "":
		return fmt.Sprintf("the editor's extension is not installed, as `%s` is not on PATH; choose Install from VSIX in %s, and pick %s",
			h.editors[0], h.title, vsix)
	default:
		folder, err := os.MkdirTemp("", "nbkeel-")
		if err == nil {
			defer os.RemoveAll(folder)
			args[1] = filepath.Join(folder, vsixName)
			err = copyNaming(program, vsix, args[1])
		}
		if err != nil {
			return fmt.Sprintf("the editor's extension was not installed: %v", err)
		}
	}
	if said, err := exec.CommandContext(ctx, editor, args...).CombinedOutput(); err != nil {
		return fmt.Sprintf("the editor's extension was not %s: %v: %s", done, err, strings.TrimSpace(string(said)))
	}
	return "the editor's extension is " + done
}

// copyNaming copies a VSIX, and adds the path of the program. An editor's PATH is often not the terminal's, as it has no activated environment.
func copyNaming(program, vsix, to string) error {
	original, err := zip.OpenReader(vsix)
	if err != nil {
		return err
	}
	defer original.Close()
	var text bytes.Buffer
	copied := zip.NewWriter(&text)
	for _, file := range original.File {
		err = errors.Join(err, copied.Copy(file))
	}
	note, createErr := copied.Create("extension/dist/program.txt")
	if createErr == nil {
		_, createErr = io.WriteString(note, program)
	}
	if err = errors.Join(err, createErr, copied.Close()); err != nil {
		return err
	}
	return os.WriteFile(to, text.Bytes(), 0o600)
}
