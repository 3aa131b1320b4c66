package read

import (
	"cmp"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/op"
)

// inEditors lists the notebooks that editors have open, or with a path only that one.
func inEditors(call *op.Call, path string) (all []OpenNotebook) {
	for _, file := range editor.Files() {
		if !call.Reaches(file) || path != "" && workspace.Resolve(path) != file {
			continue
		}
		open := OpenNotebook{Path: call.Name(file), Editor: "an editor", People: []Person{}}
		switch content, err := editor.Read(file); {
		case err != nil:
			open.Note = fault.From(err).Message
		case content == nil:
			continue
		default:
			name := cmp.Or(call.Getenv("USER"), call.Getenv("USERNAME"), "the user")
			open.Editor, open.Live, open.Unsaved = content.Editor, true, content.Dirty
			open.People = append(open.People, Person{Name: name, Cell: cellAt(call, file, content.Cell), Selection: content.Selection})
		}
		all = append(all, open)
	}
	return all
}

func cellAt(call *op.Call, file string, index *int) *PersonCell {
	ref, err := call.Notebook(op.Path(file))
	if err != nil || index == nil {
		return nil
	}
	doc, err := ref.Open()
	if err != nil || *index >= len(doc.Cells()) {
		return nil
	}
	return &PersonCell{*index, doc.Cells()[*index].ID()}
}
