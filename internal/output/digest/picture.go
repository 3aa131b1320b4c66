package digest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	_ "image/gif" // for image.DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/cleanup"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/notebook"
)

const svg = "image/svg+xml"

func pictureType(data notebook.Bundle) string {
	for _, mediaType := range [...]string{"image/png", "image/jpeg", "image/gif", "image/webp", svg} {
		if data[mediaType] != nil {
			return mediaType
		}
	}
	return ""
}

func extension(mediaType string) string {
	return strings.TrimSuffix(strings.TrimPrefix(mediaType, "image/"), "+xml")
}

func describePicture(data notebook.Bundle, mediaType string) string {
	summary := "picture, " + extension(mediaType)
	content, _ := data.Binary(mediaType)
	if config, _, err := image.DecodeConfig(bytes.NewReader(content)); err == nil {
		summary += fmt.Sprintf(" %d×%d", config.Width, config.Height)
	}
	return summary
}

// Captioned digests one output whole, and puts some words before its summary.
func Captioned(words string, o notebook.Output) Output {
	d := Whole([]notebook.Output{o}, false)[0]
	d.Summary = words + d.Summary
	return d
}

// Attachments digests the pictures embedded in a Markdown cell.
func Attachments(attachments map[string]notebook.Bundle) (digests []Output) {
	for _, name := range slices.Sorted(maps.Keys(attachments)) {
		digests = append(digests, Captioned("attachment:"+name+", ", notebook.Output{Type: notebook.DisplayData, Data: attachments[name]}))
	}
	return digests
}

func (d *Output) savePicture(data notebook.Bundle) {
	mediaType := pictureType(data)
	content, err := data.Binary(mediaType)
	if mediaType == svg && err != nil {
		content, err = []byte(data.Text(svg)), nil
	}
	if mediaType == svg {
		if d.svg = string(content); !strings.Contains(d.svg, "xmlns=") { // without which a browser shows nothing
			d.svg = strings.Replace(d.svg, "<svg", `<svg xmlns="http://www.w3.org/2000/svg"`, 1)
		}
	}
	if err == nil {
		d.Picture, err = Keep(content, extension(mediaType))
	}
	if err != nil {
		d.Summary, d.Picture = fmt.Sprintf("%s; it can't be shown: %v", d.Summary, err), ""
	}
}

// Keep saves a picture and returns its path. It names the file for its content, so that showing a picture again adds nothing.
func Keep(content []byte, extension string) (string, error) {
	dir, err := statedir.Dir("pictures")
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(content)
	path := filepath.Join(dir, fmt.Sprintf("%x.%s", sum[:8], extension))
	if kept, err := os.ReadFile(path); err == nil && bytes.Equal(kept, content) {
		return path, os.Chtimes(path, time.Time{}, time.Now())
	}
	cleanup.IfDue()
	return path, os.WriteFile(path, content, 0o600)
}
