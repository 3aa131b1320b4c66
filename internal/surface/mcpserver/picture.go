package mcpserver

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"net/http"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/image/draw"
)

// Models shrink larger pictures themselves, and their APIs refuse much larger ones.
const (
	maxSide   = 1568
	maxBytes  = 750_000
	maxPixels = 100_000_000 // that are worth decoding
)

func picture(path string) mcp.Content {
	data, _ := os.ReadFile(path)
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && (max(config.Width, config.Height) > maxSide || len(data) > maxBytes) {
		data = shrink(data, config)
	}
	mediaType := http.DetectContentType(data)
	if !strings.HasPrefix(mediaType, "image/") || mediaType != "image/webp" && err != nil {
		return &mcp.TextContent{Text: "[a picture is damaged or too large to show]"}
	}
	return &mcp.ImageContent{Data: data, MIMEType: mediaType}
}

func shrink(data []byte, config image.Config) []byte {
	if config.Width*config.Height > maxPixels {
		return nil
	}
	whole, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	longest := max(config.Width, config.Height, maxSide)
	small := image.NewRGBA(image.Rect(0, 0, max(config.Width*maxSide/longest, 1), max(config.Height*maxSide/longest, 1)))
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, whole, whole.Bounds(), draw.Over, nil)
	var out bytes.Buffer
	_ = png.Encode(&out, small)
	for quality := 80; out.Len() > maxBytes && quality > 0; quality -= 30 {
		out.Reset()
		_ = jpeg.Encode(&out, small, &jpeg.Options{Quality: quality})
	}
	return out.Bytes()
}
