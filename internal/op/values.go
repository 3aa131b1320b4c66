package op

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Path is a file or folder that the caller names.
type Path string

// A CellRef is a cell's id or index. In JSON, a number is an index.
type CellRef string

// UnmarshalJSON implements json.Unmarshaler.
func (r *CellRef) UnmarshalJSON(text []byte) error {
	if index, err := strconv.Atoi(string(text)); err == nil {
		*r = IndexRef(index)
		return nil
	}
	return json.Unmarshal(text, (*string)(r))
}

// IndexRef refers to a cell by its index alone.
func IndexRef(index int) CellRef { return CellRef("index:" + strconv.Itoa(index)) }

// Strings converts paths or references.
func Strings[T ~string](values []T) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v)
	}
	return texts
}

// A Duration is written as seconds, or with units as in 90s or 2m.
type Duration time.Duration

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	return d.UnmarshalText([]byte(strings.Trim(string(text), `"`)))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		parsed, err = time.ParseDuration(string(text) + "s")
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a length of time such as 30, 90s or 2m", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// Seconds converts a setting to a length of time.
func Seconds(n float64) time.Duration { return time.Duration(min(n, 1e9) * float64(time.Second)) }

// Paging is embedded in the input of an operation whose text can be asked for a page at a time.
// JSON is for programs, and is never paged.
type Paging struct {
	Page int  `json:"page,omitempty" help:"which page of a long result, from 1" tool:"from 1"`
	All  bool `json:"all,omitempty" tool:"-" help:"print all of it, not one page"`
}

func (p *Paging) paging() *Paging { return p }

// A Skimmer is an input that asks for less when its result will only be read as text.
type Skimmer interface{ Skim() }

// Detaching is embedded in the input of an operation that can be left to run as a job.
type Detaching struct {
	Detach bool `json:"detach,omitempty" help:"return a job at once, and let the work go on" tool:"return a job at once"`
}

func (d *Detaching) detached() bool { return d.Detach }

// Consent is embedded in the input of an operation that may have to ask before it goes on.
type Consent struct {
	Yes bool `json:"yes,omitempty" short:"y" help:"go on even if that drops kernel state which no cell can rebuild, or repeats an outside effect" tool:"accept the loss that a refusal named"`
}

// Agree answers the question with yes.
func (c *Consent) Agree() { c.Yes = true }

// Question is a result that may be a question. A surface with a person at it asks them, and on a yes
// sends the request again with its Consent given.
type Question interface {
	Asks() string // "" if it is no question
}

// Offer is a result after which a person has a choice, of words with different first letters. A
// surface with a person at it asks them, and sends the request again once its input has been told.
type Offer interface {
	Offers() []string
}

// Choosing is the input of an operation whose result is Offering.
type Choosing interface {
	Choose(shown Result, choice string)
}
