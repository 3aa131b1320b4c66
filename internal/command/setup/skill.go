package setup

import (
	_ "embed"
	"errors"
	"strings"
)

//go:embed skill.md
var skillText string

var errChangedSkill = errors.New("it is not the skill that setup writes")

// A skill is the whole of its file. One that the user has written or changed is left as it is.
type skill struct{}

func (skill) find(string) (*launch, error) { return nil, nil }

func (skill) put(d *draft) error {
	switch {
	case isSkill(d.text):
	case d.text == "" || d.untouched: // an earlier release's
		d.text = skillText
	default:
		return errChangedSkill
	}
	return nil
}

func (skill) take(d *draft) error {
	if !isSkill(d.text) && d.text != "" && !d.untouched {
		return errChangedSkill
	}
	d.text = ""
	return nil
}

// isSkill allows for git's changes to line ends.
func isSkill(text string) bool {
	return strings.ReplaceAll(text, "\r", "") == strings.ReplaceAll(skillText, "\r", "")
}
