// Package htmlreport saves the report that the flag --html asks for.
package htmlreport

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

// Check refuses a name that is not a page's, so that `--html old.ipynb new.ipynb` overwrites no notebook. No name is fine.
func Check(call *op.Call, path op.Path) error {
	if path == "" {
		return nil
	}
	file := workspace.Resolve(string(path))
	if ext := strings.ToLower(filepath.Ext(file)); ext != ".html" && ext != ".htm" {
		return fault.New(fault.Usage, "--html takes the file to write, and %s does not end in .html", call.Name(file)).Next("write it as --html report.html")
	}
	return nil
}

// Write saves a report, in a folder that is made if need be.
func Write(call *op.Call, path op.Path, report htmlview.Report) error {
	page, err := report.Page()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(string(path)), 0o777)
	}
	if err == nil {
		err = atomicfile.Write(workspace.Resolve(string(path)), strings.NewReader(page))
	}
	if err != nil {
		return fault.New(fault.IO, "can't write %s: %v", call.Name(string(path)), err).Next("name a file in a folder that you can write to")
	}
	return nil
}
