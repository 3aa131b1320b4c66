package remote

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// ask makes one call as an operation would, and returns its warnings.
func ask(t *testing.T, env ...string) ([]string, error) {
	o := op.Define(op.Spec{Effect: op.Read}, func(ctx context.Context, call *op.Call, _ *struct{}) (*op.Message, error) {
		c, err := For(call)
		if err == nil {
			err = c.Do(ctx, "flow list", struct{}{}, &op.Message{})
		}
		return &op.Message{}, err
	})
	answer, err := (&op.Dispatcher{Log: audit.Recorder{}}).Do(t.Context(), op.Request{
		Op: o, Input: o.NewInput(), Caller: op.Caller{Env: append(env, "NBKEEL_TOKEN=a-token-for-tests")},
	})
	return answer.Warnings, err
}

func TestWhatIsRetriedAndWhatIsSaid(t *testing.T) {
	t.Parallel()
	const slowDown = `{"error":{"code":"limit","message":"too many requests","hint":"wait"}}`
	cases := []struct {
		name, header, body string
		status             int
		requests           int32
		code               fault.Code
		says               string
	}{
		{"a gateway", "", "<h1>Bad\nGateway</h1>", 502, 4, fault.Unavailable, "unavailable after 4 attempts: HTTP 502"},
		{"a time-out", "", "", 504, 4, fault.Unavailable, "It may have done the work"},
		{"a short wait", "Retry-After: 0", slowDown, 429, 4, fault.Unavailable, "unavailable after 4 attempts: too many requests"},
		{"a long wait", "Retry-After: 3600", slowDown, 429, 1, fault.Limit, "too many requests\n  wait"},
		{"no wait named", "", slowDown, 429, 1, fault.Limit, "too many requests"},
		{"a fault", "", `{"error":{"code":"conflict","message":"it changed","hint":"look again"}}`, 409, 1, fault.Conflict, "it changed\n  look again"},
		{"a sign-in page", "", "<html>Sign in", 200, 1, fault.Unavailable, "not nbkeel: <html>Sign in"},
		{"a redirect", "Location: /elsewhere", "", 307, 1, fault.Refused, "never sent through a redirect"},
		{"an approval", "", `{"status":"waiting","approval":{"id":"ap1"}}`, 200, 1, fault.Waiting, "approvals allow ap1"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			var first atomic.Value
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				key := r.Header.Get("Idempotency-Key")
				if first.CompareAndSwap(nil, key); key == "" || first.Load() != key {
					t.Errorf("the key is %q, and was %q", key, first.Load())
				}
				if name, value, ok := strings.Cut(c.header, ": "); ok {
					w.Header().Set(name, value)
				}
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			_, err := ask(t, "NBKEEL_URL="+server.URL)
			if !fault.Is(err, c.code) || !strings.Contains(fault.From(err).Text(), c.says) || requests.Load() != c.requests {
				t.Errorf("after %d requests: %#v", requests.Load(), err)
			}
		})
	}
}

func TestPrivateCA(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"warnings":["mind the step"]}`)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := ask(t, "NBKEEL_URL="+server.URL); !fault.Is(err, fault.Refused) || !strings.Contains(fault.From(err).Hint, "--ca FILE") {
		t.Errorf("without the CA: %#v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if warnings, err := ask(t, "NBKEEL_URL="+server.URL, "NBKEEL_CA_FILE="+file); err != nil || strings.Join(warnings, "|") != "mind the step" {
		t.Errorf("with the CA: %v, %q", err, warnings)
	}
}

func TestATokenBelongsToOneAddress(t *testing.T) {
	t.Parallel()
	home, _ := parse("https://a.example/nb")
	for address, same := range map[string]bool{
		"https://A.example:443/nb/": true, "http://a.example/nb": false, "https://a.example:8443/nb": false,
		"https://a.example": false, "https://b.example/nb": false,
	} {
		s, err := parse(address)
		if err != nil || (s.credential() == home.credential()) != same || (s.checkEncrypted() != nil) != (s.Scheme == "http") {
			t.Errorf("%s: %v, %v", address, s, err)
		}
	}
	for _, address := range []string{"a.example:80", "ftp://a.example", "https://", "https://me:hunter2@a.example", "https://a.example?token=hunter2"} {
		if _, err := parse(address); !fault.Is(err, fault.Usage) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
