package notebook

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// An OutputType is the kind of an output.
type OutputType string

// The output types.
const (
	Stream        OutputType = "stream"
	DisplayData   OutputType = "display_data"
	ExecuteResult OutputType = "execute_result"
	Error         OutputType = "error"
)

// An Output is one output of a code cell. Its JSON form is the one in notebook files.
type Output struct {
	Type OutputType

	Name string // of a Stream: stdout or stderr
	Text string

	Data           Bundle // of DisplayData and ExecuteResult
	Metadata       json.RawMessage
	ExecutionCount int

	ErrorName  string
	ErrorValue string
	Traceback  []string
}

// A Bundle holds one value in several forms: JSON by media type.
type Bundle map[string]json.RawMessage

// TextBundle returns a bundle that holds only plain text.
func TextBundle(text string) Bundle { return Bundle{"text/plain": rawjson.Style{}.Quote(text)} }

// IsJSONType reports whether notebooks store the media type as JSON, and not as text.
func IsJSONType(mediaType string) bool {
	return mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")
}

// Text returns one form as text, whether it is stored as a string, as lines or as JSON.
func (b Bundle) Text(mediaType string) string {
	v := rawjson.Decode(b[mediaType])
	if v != nil && (IsJSONType(mediaType) || v.IsObject()) {
		return string(rawjson.Style{}.Encode(v, 0).Bytes())
	}
	return v.Text()
}

// Binary decodes a form that is stored in base64, such as a picture.
func (b Bundle) Binary(mediaType string) ([]byte, error) {
	text := strings.Join(strings.Fields(b.Text(mediaType)), "")
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

func decodeBundle(text []byte) Bundle {
	bundle := Bundle{}
	for mediaType, form := range rawjson.Scan(text) {
		if mediaType != nil {
			bundle[string(mediaType)] = form
		}
	}
	return bundle
}

func decodeOutput(text []byte) (o Output) {
	for name, value := range rawjson.Scan(text) {
		switch string(name) {
		case "output_type":
			o.Type = OutputType(rawjson.Text(value))
		case "name":
			o.Name = rawjson.Text(value)
		case "text":
			o.Text = rawjson.Text(value)
		case "data":
			o.Data = decodeBundle(value)
		case "metadata":
			o.Metadata = value
		case "execution_count":
			o.ExecutionCount, _ = rawjson.Raw(value).Int()
		case "ename":
			o.ErrorName = rawjson.Text(value)
		case "evalue":
			o.ErrorValue = rawjson.Text(value)
		case "traceback":
			o.Traceback = rawjson.Raw(value).Strings()
		}
	}
	return o
}

// UnmarshalJSON reads an output as notebook files have it, or the content of the kernel message
// that makes one, which leaves Type empty. Called directly, it accepts NaN.
func (o *Output) UnmarshalJSON(data []byte) error {
	text := rawjson.Check(append([]byte(nil), data...))
	if !rawjson.Raw(text).IsObject() {
		return errors.New("an output must be a JSON object")
	}
	*o = decodeOutput(text)
	return nil
}

// MarshalJSON writes the output with its text as whole strings.
func (o Output) MarshalJSON() ([]byte, error) {
	return rawjson.Style{}.Encode(o.encode(false), 0).Bytes(), nil
}

func (o Output) encode(asLists bool) map[string]any {
	members := map[string]any{"output_type": string(o.Type)}
	switch o.Type {
	case Stream:
		members["name"], members["text"] = o.Name, multiline(o.Text, asLists)
	case Error:
		members["ename"], members["evalue"], members["traceback"] = o.ErrorName, o.ErrorValue, o.Traceback
	case ExecuteResult:
		members["execution_count"] = countOrNull(o.ExecutionCount)
		fallthrough
	default:
		members["data"], members["metadata"] = o.Data.encode(asLists), rawjson.Decode(o.Metadata).Map()
	}
	return members
}

func (b Bundle) encode(asLists bool) map[string]any {
	forms := map[string]any{}
	for mediaType, text := range b {
		v := rawjson.Decode(text)
		forms[mediaType] = v
		if lined := strings.HasPrefix(mediaType, "text/") || mediaType == "image/svg+xml" ||
			mediaType == "application/javascript"; lined && !v.IsObject() && !IsJSONType(mediaType) {
			forms[mediaType] = multiline(v.Text(), asLists)
		}
	}
	return forms
}

func countOrNull(count int) any {
	if count == 0 {
		return nil
	}
	return count
}
