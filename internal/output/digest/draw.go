package digest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/screenshot"
)

// maxDrawn is how many pictures one call draws, as each takes a second or two.
const maxDrawn = 4

// Draw gives pictures in PNG to the charts and the SVG among outputs that Whole has digested, or a Note that says why not.
func Draw(ctx context.Context, lists ...[]Output) {
	var all sync.WaitGroup
	drawn := 0
	for _, outputs := range lists {
		for i := range outputs {
			d := &outputs[i]
			switch {
			case d.chart == nil && d.svg == "":
			case drawn == maxDrawn:
				d.Note = "for a picture, read this cell alone"
			default:
				drawn++
				all.Go(func() {
					if err := d.draw(ctx); err != nil {
						d.Note = err.Error()
					}
				})
			}
		}
	}
	all.Wait()
}

func (d *Output) draw(ctx context.Context) error {
	body, page := `<img style="max-width: 100vw; height: 96vh; object-fit: contain" src="data:`+svg+`;base64,`+
		base64.StdEncoding.EncodeToString([]byte(d.svg))+`">`, chart.Page{}
	switch c := d.chart; {
	case c == nil:
	case c.Library == chart.Bokeh:
		return errors.New("for a picture, show the result of bokeh.io.export.get_screenshot_as_png")
	case !c.Drawable():
		return errors.New("for a picture, install nbkeel from a wheel, or build it with Node.js")
	default: // with no graphics card, the traces for WebGL would stay blank
		body = page.Add(&chart.Chart{Library: c.Library, Spec: bytes.ReplaceAll(c.Spec, []byte(`"scattergl"`), []byte(`"scatter"`))})
	}
	dir, err := statedir.Dir("pictures")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, fmt.Sprintf("%.8x.png", sha256.Sum256([]byte(body))))
	if _, err := os.Stat(path); err != nil {
		scripts, policy := page.Scripts()
		png, err := screenshot.Take(ctx, strings.Join([]string{
			`<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="` + policy + `">`,
			`<style>body { margin: 0 } canvas, svg.marks { max-width: 100vw; max-height: 96vh; object-fit: contain }</style>`, body, scripts,
		}, "\n"), 900, 600)
		if err == nil {
			err = atomicfile.Write(path, bytes.NewReader(png))
		}
		if err != nil {
			return err
		}
	}
	d.Picture = path
	return nil
}
