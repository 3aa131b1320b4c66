package compare

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

func isRaster(form string) bool {
	return form == "image/png" || form == "image/jpeg" || form == "image/gif"
}

func (o Options) picture(form string, a, b notebook.Bundle) *Difference {
	x, errX := a.Binary(form)
	y, errY := b.Binary(form)
	if errors.Join(errX, errY) != nil {
		return &Difference{Kind: kindPicture, Message: "the pictures differ, and one is not valid base64"}
	}
	if bytes.Equal(x, y) {
		return nil
	}
	if message := o.pictureChange(x, y); message != "" {
		return &Difference{Kind: kindPicture, Message: message}
	}
	return nil
}

func (o Options) pictureChange(a, b []byte) string {
	x, err := decodePicture(a)
	if err != nil {
		return "the pictures' bytes differ, and the stored one can't be compared: " + err.Error()
	}
	y, err := decodePicture(b)
	switch {
	case err != nil:
		return "the pictures' bytes differ, and the new one can't be compared: " + err.Error()
	case x.size != y.size:
		return fmt.Sprintf("size: %d×%d → %d×%d", x.size.X, x.size.Y, y.size.X, y.size.Y)
	case len(x.frames) != len(y.frames):
		return change(textview.Count(len(x.frames), "frame"), textview.Count(len(y.frames), "frame"))
	}
	changed, total := 0, len(x.frames)*x.size.X*x.size.Y
	for i := range x.frames {
		changed += changedPixels(x.frames[i], y.frames[i])
	}
	if changed == 0 || float64(changed) <= o.PixelTolerance*float64(total) {
		return ""
	}
	return fmt.Sprintf("%s of %s pixels differ", textview.Number(changed), textview.Number(total))
}

// changedPixels compares premultiplied colours, so the colour of a transparent pixel doesn't count.
func changedPixels(a, b image.RGBA64Image) (n int) {
	area := a.Bounds().Union(b.Bounds())
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			if pixel(a, x, y) != pixel(b, x, y) {
				n++
			}
		}
	}
	return n
}

// pixel is transparent outside the bounds, as a GIF's frame may cover only part of the picture.
func pixel(frame image.RGBA64Image, x, y int) uint64 {
	if !image.Pt(x, y).In(frame.Bounds()) {
		return 0
	}
	c := frame.RGBA64At(x, y)
	return uint64(c.R)<<48 | uint64(c.G)<<32 | uint64(c.B)<<16 | uint64(c.A)
}

// inlinePictureSum sums up the pixels of a picture in a data: URL.
func inlinePictureSum(url string) (string, bool) {
	if !strings.HasPrefix(url, "data:image/") {
		return "", false
	}
	_, text, _ := strings.Cut(url, ";base64,")
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return "", false
	}
	p, err := decodePicture(data)
	if err != nil {
		return "", false
	}
	sum, row := sha256.New(), []byte(nil)
	for _, frame := range p.frames {
		for y := range p.size.Y {
			row = row[:0]
			for x := range p.size.X {
				row = binary.BigEndian.AppendUint64(row, pixel(frame, x, y))
			}
			sum.Write(row)
		}
	}
	return fmt.Sprintf("picture %d×%d h%x", p.size.X, p.size.Y, sum.Sum(nil)[:12]), true
}
