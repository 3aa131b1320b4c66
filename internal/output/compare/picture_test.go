package compare

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

// dots is a white square with n black pixels.
func dots(side, n int) *image.Paletted {
	square := image.NewPaletted(image.Rect(0, 0, side, side), color.Palette{color.White, color.Black})
	for i := range n {
		square.Pix[i] = 1
	}
	return square
}

func encodePNG(picture image.Image, level png.CompressionLevel) string {
	var data bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: level}).Encode(&data, picture)
	return base64.StdEncoding.EncodeToString(data.Bytes())
}

func figure(picture image.Image) notebook.Output {
	return behindPlaceholder("image/png")(encodePNG(picture, png.DefaultCompression))
}

func photo(picture image.Image, comment string) notebook.Output {
	var data bytes.Buffer
	_ = jpeg.Encode(&data, picture, nil)
	return shown("image/jpeg", base64.StdEncoding.EncodeToString(append(data.Bytes(), comment...)))
}

func animation(side int, frames ...*image.Paletted) notebook.Output {
	var data bytes.Buffer
	_ = gif.EncodeAll(&data, &gif.GIF{Image: frames, Delay: make([]int, len(frames)), Config: image.Config{Width: side, Height: side}})
	return shown("image/gif", base64.StdEncoding.EncodeToString(data.Bytes()))
}

func TestPictures(t *testing.T) {
	const unreadable = "picture: the pictures' bytes differ, and the new one can't be compared: "
	blank := dots(40, 0)
	for name, c := range map[string]struct {
		stored, fresh notebook.Output
		tolerance     float64
		want          string
	}{
		"re-encoded":  {figure(blank), shown("image/png", encodePNG(blank, png.NoCompression)+"\n"), 0, ""},
		"one pixel":   {figure(blank), figure(dots(40, 1)), 0, "picture: 1 of 1,600 pixels differ"},
		"tolerated":   {figure(blank), figure(dots(40, 16)), 0.01, ""},
		"just over":   {figure(blank), figure(dots(40, 17)), 0.01, "picture: 17 of 1,600 pixels differ"},
		"size":        {figure(blank), figure(dots(41, 0)), 1, "picture: size: 40×40 → 41×41"},
		"JPEG":        {photo(blank, "a"), photo(blank, "b"), 0, ""},
		"later frame": {animation(40, blank, blank), animation(40, blank, dots(40, 2)), 0, "picture: 2 of 3,200 pixels differ"},
		"damaged":     {figure(blank), shown("image/png", "AAAA"), 0, unreadable + "image: unknown format"},
		"huge":        {animation(40, blank), animation(60_000, blank), 0, unreadable + errTooLarge.Error()},
		"many frames": {animation(40, blank), animation(4000, blank, blank, blank), 0, unreadable + errTooLarge.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, Options{PixelTolerance: c.tolerance}, list(c.stored), list(c.fresh), c.want)
		})
	}
}

func TestPictureDifferenceHoldsBoth(t *testing.T) {
	stored, fresh := figure(dots(4, 0)), figure(dots(4, 1))
	d := Outputs(list(stored), list(fresh), usual)[0]
	if d.Stored.Data.Text("image/png") != stored.Data.Text("image/png") || d.New.Data.Text("image/png") != fresh.Data.Text("image/png") {
		t.Errorf("got %+v", d)
	}
}
