package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	esbuild "github.com/evanw/esbuild/pkg/api"

	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

//go:embed static script/*.ts bundled
var assets embed.FS

const codeMirror = "codemirror.js"

// A staticFile is the same for all visitors. One that this build lacks has no content.
type staticFile struct {
	content []byte
	zipped  bool
}

var staticFiles = sync.OnceValue(func() map[string]staticFile {
	icon, _ := assets.ReadFile("static/icon.svg")
	editor, _ := assets.ReadFile("bundled/" + codeMirror + ".gz")
	return map[string]staticFile{
		"all.css": {content: []byte(htmlview.CSS() + htmlview.Join(assets, "static/*.css"))}, "all.js": {content: pageScript()}, "icon.svg": {content: icon},
		codeMirror: {editor, true}, "plotly.js": {chart.Zipped(chart.Plotly), true}, "vega.js": {chart.Zipped(chart.Vega), true},
	}
})

func hasCodeMirror() bool { return staticFiles()[codeMirror].content != nil }

// build changes with the static files, so that a browser may keep them.
var build = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(staticFiles())) {
		sum.Write(staticFiles()[name].content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func staticURL(name string) string { return "/static/" + name + "?" + build() }

// pageScript joins the pages' own TypeScript into one script. That is done here, once a server needs it, so that a
// program which was built without Node.js has it too.
func pageScript() []byte {
	embedded := esbuild.Plugin{Name: "embedded", Setup: func(b esbuild.PluginBuild) {
		b.OnResolve(esbuild.OnResolveOptions{Filter: "."}, func(of esbuild.OnResolveArgs) (esbuild.OnResolveResult, error) {
			return esbuild.OnResolveResult{Namespace: "script", Path: path.Base(of.Path) + ".ts"}, nil
		})
		b.OnLoad(esbuild.OnLoadOptions{Filter: "."}, func(of esbuild.OnLoadArgs) (esbuild.OnLoadResult, error) {
			source, err := assets.ReadFile("script/" + of.Path)
			return esbuild.OnLoadResult{Contents: new(string(source)), Loader: esbuild.LoaderTS}, err
		})
	}}
	built := esbuild.Build(esbuild.BuildOptions{
		EntryPoints: []string{"main"}, Bundle: true, Target: esbuild.ES2022, Plugins: []esbuild.Plugin{embedded}, TsconfigRaw: "{}",
	})
	if len(built.Errors) > 0 {
		panic(strings.Join(esbuild.FormatMessages(built.Errors, esbuild.FormatMessagesOptions{}), "")) // as for a template
	}
	return built.OutputFiles[0].Contents
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	file := staticFiles()[name]
	if file.content == nil {
		http.NotFound(w, r)
		return
	}
	var content io.Reader = bytes.NewReader(file.content)
	if file.zipped && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
	} else if file.zipped {
		content, _ = gzip.NewReader(content)
	}
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)])
	w.Header().Set("Cache-Control", "max-age=86400")
	w.Header().Set("Vary", "Accept-Encoding")
	_, _ = io.Copy(w, content)
}
