package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const attributesLine = "*.ipynb diff=nbkeel merge=nbkeel"

// editAttributes adds nbkeel's line to a file of git attributes, or removes it. It also returns a
// line that gives notebooks to another driver, if there is one.
func editAttributes(path string, wanted bool) (changed bool, rival string, err error) {
	file := workspace.Resolve(path)
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, "", err
	}
	text, rival := withAttributes(string(old), wanted)
	switch {
	case text == string(old):
		return false, rival, nil
	case text == "" && file == path:
		return true, rival, os.Remove(file)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return false, rival, err
	}
	return true, rival, atomicfile.Write(file, strings.NewReader(text))
}

// withAttributes keeps nbkeel's line below any rival's, as the last line that fits a file counts.
func withAttributes(old string, wanted bool) (text, rival string) {
	inForce := false
	for line := range strings.Lines(old) {
		fields := strings.Fields(line)
		if isAttributesLine(line) {
			inForce = true
			continue
		}
		if text += line; len(fields) > 1 && strings.HasSuffix(fields[0], "*.ipynb") && fields[0][0] != '#' && slices.ContainsFunc(fields[1:], setsDriver) {
			rival, inForce = strings.Join(fields, " "), false
		}
	}
	switch {
	case !wanted:
		return text, rival
	case inForce:
		return old, rival
	}
	newline := newlineOf(old)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	return text + attributesLine + newline, rival
}

func setsDriver(attribute string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(attribute, "-!"), "=")
	return name == "diff" || name == "merge" || name == "binary"
}

func isAttributesLine(line string) bool {
	return strings.Join(strings.Fields(line), " ") == attributesLine
}
