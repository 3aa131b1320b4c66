package htmlview

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	svgType      = "image/svg+xml"
	pictureTypes = " image/png image/jpeg image/gif image/webp " + svgType + " "
	maxEmbedded  = 8 << 20 // bytes of a picture in a page
)

// Picture returns the picture that is shown for a bundle, or "" if it has none that can be decoded.
// An SVG may hold script, which an <img> doesn't run: serve it with the policy "sandbox".
func Picture(data notebook.Bundle) (mediaType string, content []byte) {
	for mediaType := range strings.FieldsSeq(pictureTypes) {
		if data[mediaType] == nil {
			continue
		}
		if text := data.Text(mediaType); mediaType == svgType && strings.Contains(text, "<svg") {
			if !strings.Contains(text, "xmlns=") { // without which an <img> shows nothing
				text = strings.Replace(text, "<svg", `<svg xmlns="http://www.w3.org/2000/svg"`, 1)
			}
			return mediaType, []byte(strings.TrimSpace(text))
		}
		if content, err := data.Binary(mediaType); err == nil && len(content) > 0 {
			return mediaType, content
		}
	}
	return "", nil
}

func dataURI(mediaType string, content []byte) string {
	if mediaType == "" || len(content) > maxEmbedded {
		return ""
	}
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content)
}

// picture returns "" for an output that has none.
func (options Options) picture(index int, o notebook.Output) string {
	mediaType, content := Picture(o.Data)
	if mediaType == "" {
		return ""
	}
	var source string
	if options.Picture != nil {
		source = options.Picture(index, mediaType)
	} else if source = dataURI(mediaType, content); source == "" {
		return remark("A picture of " + textview.Bytes(len(content)) + " is too large to show here.")
	}
	config, _, _ := image.DecodeConfig(bytes.NewReader(content))
	if width, _ := rawjson.Decode(o.Metadata).Get(mediaType, "width").Int(); width > 0 && config.Width > 0 {
		config.Width, config.Height = width, config.Height*width/config.Width
	}
	alt := "Picture"
	if plain := o.Data.Text("text/plain"); plain != "" {
		alt = textview.Shorten(strings.Trim(plain, "<>"), 120)
	}
	return `<div class="picture">` + img(source, alt, config.Width, config.Height) + "</div>"
}

func img(source, alt string, width, height int) string {
	tag := `<img src="` + escape(source) + `" alt="` + escape(alt) + `"`
	if !strings.HasPrefix(source, "data:") {
		tag += ` loading="lazy"`
	}
	if width > 0 {
		tag += fmt.Sprintf(` width="%d"`, width)
	}
	if height > 0 {
		tag += fmt.Sprintf(` height="%d"`, height)
	}
	return tag + ">"
}
