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

	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

//go:embed static script/*.ts bundled
var assets embed.FS

const codeMirror = "codemirror.js"

// staticFiles are the same for all visitors. One that this build lacks is nil.
var staticFiles = sync.OnceValue(func() map[string][]byte {
	return map[string][]byte{
		"all.css": []byte(htmlview.CSS() + htmlview.Join(assets, "static/*.css")), "all.js": pageScript(),
		"icon.svg": []byte(htmlview.Join(assets, "static/icon.svg")), codeMirror: bundled(codeMirror),
	}
})

func bundled(name string) []byte {
	zipped, _ := assets.ReadFile("bundled/" + name + ".gz")
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil
	}
	content, _ := io.ReadAll(reader)
	return content
}

// build changes with the static files, so that a browser may keep them.
var build = sync.OnceValue(func() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(staticFiles())) {
		sum.Write(staticFiles()[name])
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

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
	content := staticFiles()[name]
	if content == nil {
		http.NotFound(w, r)
		return
	}
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)])
	w.Header().Set("Cache-Control", "max-age=86400")
	_, _ = w.Write(content)
}
