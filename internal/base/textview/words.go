package textview

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/notebook"
)

// Word quotes text for a shell, if it needs that.
func Word(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_./:=@+-", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Count writes a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number writes a count with its thousands apart.
func Number(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Bytes writes a size.
func Bytes(n int) string {
	size, units := float64(n), []string{"B", "kB", "MB", "GB", "TB"}
	for size >= 999.5 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}

// Cell names a cell in a sentence.
func Cell(index int, id string) string { return fmt.Sprintf("cell %d (%s)", index, id) }

// CellName is Cell for a cell that is in a notebook.
func CellName(c *notebook.Cell) string { return Cell(c.Index(), c.ID()) }

// Join puts commas between the parts that are not empty.
func Join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

// List joins names, giving only the first few of many.
func List(names []string) string {
	const listed = 12
	if len(names) > listed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), len(names)-listed)
	}
	return strings.Join(names, ", ")
}
