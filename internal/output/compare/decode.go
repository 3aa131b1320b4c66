package compare

import (
	"bytes"
	"errors"
	"image"
	"image/gif"
	_ "image/jpeg" // for image.Decode
	_ "image/png"  // for image.Decode
)

// mostPixels bounds what one picture may unpack to, over all its frames: a small file can claim
// any size.
const mostPixels = 40_000_000

var errTooLarge = errors.New("it is too large to decode")

type decodedPicture struct {
	size   image.Point
	frames []image.RGBA64Image
}

func decodePicture(data []byte) (decodedPicture, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	p := decodedPicture{size: image.Pt(config.Width, config.Height)}
	pixels := int64(config.Width) * int64(config.Height)
	switch {
	case err != nil:
		return p, err
	case pixels > mostPixels || format == "gif" && pixels*countFrames(data) > mostPixels:
		return p, errTooLarge
	case format == "gif":
		p.frames, err = decodeFrames(data)
		return p, err
	case format == "png" && isAnimatedPNG(data):
		return p, errors.New("it is an animated PNG")
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if frame, ok := decoded.(image.RGBA64Image); ok && err == nil {
		p.frames = append(p.frames, frame)
		return p, nil
	}
	return p, errors.New("it is damaged")
}

// isAnimatedPNG matters because the decoder would give only the first frame.
func isAnimatedPNG(data []byte) bool {
	header, _, _ := bytes.Cut(data, []byte("IDAT"))
	return bytes.Contains(header, []byte("\x00\x00\x00\x08acTL"))
}

func decodeFrames(data []byte) (frames []image.RGBA64Image, err error) {
	animation, err := gif.DecodeAll(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	for _, frame := range animation.Image {
		frames = append(frames, frame)
	}
	return frames, nil
}

// countFrames walks the blocks of a GIF whose header is valid, without unpacking them.
func countFrames(data []byte) (frames int64) {
	const header, descriptor = 13, 10
	for i := header + paletteLength(data[10]); i+descriptor < len(data); i++ {
		switch data[i] {
		case '!': // an extension, and its label
			i += 2
		case ',': // a frame, its palette and its code size
			frames++
			i += descriptor + paletteLength(data[i+descriptor-1]) + 1
		default:
			return frames
		}
		for i < len(data) && data[i] != 0 {
			i += 1 + int(data[i])
		}
	}
	return frames
}

func paletteLength(flags byte) int {
	if flags&0x80 == 0 {
		return 0
	}
	return 3 << (flags&7 + 1)
}
