package cells

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

func TestJSONIsFoundInAnAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		`{"a": 1}`: `{"a": 1}`, "```json\n[1]\n```": "[1]\n", `Here it is: {"a": [1]}. Enjoy!`: `{"a": [1]}`, "no {idea}": "no {idea}",
	} {
		if got := jsonIn(answer); got != want {
			t.Errorf("%q gives %q", answer, got)
		}
	}
}

func TestACellStaysUnderItsServicesURL(t *testing.T) {
	base, _ := url.Parse("https://api.example/v1/?key=k")
	s := &service{name: "api", base: base, headers: map[string]string{"Authorization": "a"}}
	address, err := s.address("/a%2Fb?key=mine", map[string]any{"q": []any{"x y", "&"}})
	if err != nil || address.String() != "https://api.example/v1/a%2Fb?key=k&q=x+y&q=%26" {
		t.Errorf("%v, %v", address, err)
	}
	for _, path := range []string{"https://other.example/", "//other.example", "../admin", "a/%2e%2e/b", "a/%252E./b", "a/..;x/b", `a\b`, "a%0Ab"} {
		if address, err := s.address(path, nil); !fault.Is(err, fault.Refused) {
			t.Errorf("%q leads to %v, %v", path, address, err)
		}
	}
	for target, allowed := range map[string]bool{
		"https://API.example/v1/next": true, "http://api.example/v1/next": false, "https://api.example/v10": false, "https://other.example/v1/": false,
	} {
		to, _ := url.Parse(target)
		if err := s.follow(&http.Request{URL: to}, nil); (err == nil) != allowed {
			t.Errorf("a redirect to %s: %v", target, err)
		}
	}
	for name, value := range map[string]string{"authorization": "b", "host": "other.example", "X-Note": "a\r\nHost: b"} {
		if s.addHeaders(http.Header{}, map[string]any{name: value}) == nil {
			t.Errorf("a cell may set %s to %q", name, value)
		}
	}
}
