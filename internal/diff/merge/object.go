package merge

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// viewKeys are the entries of a cell's metadata that only say how an editor last showed it.
func viewKeys() []string {
	return []string{"collapsed", "scrolled", "jupyter", "trusted", "colab", "vscode", "pycharm"}
}

// An objectMerge merges JSON objects into those of ours, in place.
type objectMerge struct {
	*merger
	said *remarks
}

// mergeMember merges an object, such as the metadata, that any of the three owners may lack.
func (o objectMerge) mergeMember(ours, base, theirs *rawjson.Value, depth int, name string, except ...string) {
	if rawjson.Equal(base.Get(name).Bytes(), theirs.Get(name).Bytes()) {
		return
	}
	lacked := !ours.Get(name).IsObject()
	if lacked {
		o.put(ours, depth, name, map[string]any{})
	}
	o.merge(ours.Get(name), base.Get(name), theirs.Get(name), depth+1, name+".", except...)
	if name == "attachments" && ours.Get(name).Len() == 0 && (lacked || theirs.Get(name) == nil) {
		ours.Delete(name)
	}
}

// merge takes over what theirs has changed. The names of the members follow prefix in messages.
func (o objectMerge) merge(ours, base, theirs *rawjson.Value, depth int, prefix string, except ...string) {
	for _, name := range names(theirs, base) {
		was, a, b := base.Get(name), ours.Get(name), theirs.Get(name)
		switch path := prefix + name; {
		case slices.Contains(except, name), rawjson.Equal(b.Bytes(), was.Bytes()), rawjson.Equal(b.Bytes(), a.Bytes()):
		case rawjson.Equal(a.Bytes(), was.Bytes()):
			o.put(ours, depth, name, b)
		case path == "metadata.tags":
			o.put(ours, depth, name, mergeTags(was.Strings(), a.Strings(), b.Strings()))
		case prefix == "attachments.":
			o.keepBoth(ours, depth, name, b)
		case isIncidental(path, a, b):
			o.said.note(Metadata, "both sides changed %s; it is that of ours", path)
		case a.IsObject() && b.IsObject() && path != "metadata.kernelspec":
			o.merge(a, was, b, depth+1, path+".")
		default:
			o.said.conflict(Metadata, "both sides changed %s; it is that of ours", path)
			o.said.mark(path+": "+compact(a), path+": "+compact(b))
		}
	}
}

func names(objects ...*rawjson.Value) (all []string) {
	seen := map[string]bool{}
	for _, object := range objects {
		for name := range object.Members() {
			if !seen[name] {
				seen[name], all = true, append(all, name)
			}
		}
	}
	return all
}

// isIncidental recognises what editors and kernels write by themselves, and will write again.
func isIncidental(path string, ours, theirs *rawjson.Value) bool {
	key, inMetadata := strings.CutPrefix(path, "metadata.")
	switch {
	case key == "kernelspec":
		return ours.Get("name").Text() == theirs.Get("name").Text()
	case strings.HasPrefix(key, "widgets."): // the states of different widgets are merged first
		return !ours.IsObject() || !theirs.IsObject() || ours.Get("model_name") != nil
	}
	return inMetadata && (slices.Contains(viewKeys(), key) || slices.Contains([]string{"language_info", "signature", "papermill"}, key))
}

func mergeTags(base, ours, theirs []string) []string {
	tags := slices.DeleteFunc(ours, func(tag string) bool { return slices.Contains(base, tag) && !slices.Contains(theirs, tag) })
	for _, tag := range theirs {
		if !slices.Contains(base, tag) && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// keepBoth settles an attachment that both sides have changed without losing a file.
func (o objectMerge) keepBoth(attachments *rawjson.Value, depth int, name string, theirs *rawjson.Value) {
	ours, other := "attachment:"+name, name
	if attachments.Get(name) == nil {
		ours += " is removed"
	}
	for theirs != nil && attachments.Get(other) != nil {
		other = "theirs-" + other
	}
	if theirs == nil {
		other += " is removed"
	} else {
		o.put(attachments, depth, other, theirs)
	}
	o.said.conflict(Attachment, "both sides changed the attachment %s; no file is dropped", name)
	o.said.mark(ours, "attachment:"+other)
}

func compact(v *rawjson.Value) string {
	if v == nil {
		return "(removed)"
	}
	return string(rawjson.Style{}.Encode(v, 0).Bytes())
}

// put sets a member. A *rawjson.Value is one from theirs, and a nil one removes the member.
func (m *merger) put(object *rawjson.Value, depth int, name string, x any) {
	v, isValue := x.(*rawjson.Value)
	switch {
	case !object.IsObject(): // a faulty file's
	case isValue && v == nil:
		object.Delete(name)
	case isValue:
		m.style.Set(object, depth, name, m.adopt(v))
	default:
		m.style.Set(object, depth, name, x)
	}
}

// adopt keeps the bytes of a value from theirs, unless that file is laid out in another way.
func (m *merger) adopt(v *rawjson.Value) any {
	if theirs := m.theirs.doc.Style; theirs.Newline == m.style.Newline && theirs.Indent == m.style.Indent {
		return rawjson.Verbatim(v.Bytes())
	}
	return v
}
