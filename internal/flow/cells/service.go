package cells

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A service is an HTTP API of the settings, with its credentials filled in.
type service struct {
	name    string
	base    *url.URL
	headers map[string]string
	limits  workspace.Limits
}

func findService(caller op.Caller, name string) (*service, error) {
	ws, err := workspace.Find(caller.Dir)
	if err != nil {
		return nil, err
	}
	agents, err := ws.Agents()
	if err != nil {
		return nil, err
	}
	setting, known := agents.Services[name]
	if _, here := ws.Services[name]; here && !known {
		return nil, fault.New(fault.Refused, "the service %s is in %s, which is not trusted", name, workspace.SettingsFile).Next("nbkeel trust")
	} else if !known {
		return nil, fault.New(fault.BadSettings, "there is no service %q; the settings have %s", name,
			cmp.Or(strings.Join(slices.Sorted(maps.Keys(agents.Services)), ", "), "none")).
			Next("add [services.%s] with its url to %s", name, workspace.UserSettingsPath())
	}
	base, err := url.Parse(setting.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fault.New(fault.BadSettings, "the service %s has no http or https url", name).Next("correct [services.%s]", name)
	}
	headers, err := secret.Fill(setting.Headers, caller.Getenv)
	return &service{name, base, headers, ws.Limits}, err
}

func checkService(caller op.Caller, n *flow.Node) error {
	_, err := findService(caller, flow.Text(n.Config["service"]))
	return err
}

func (p *Executor) callService(ctx context.Context, caller op.Caller, task flow.Task) (flow.Outcome, error) {
	config, err := configOf[flow.ServiceConfig](task)
	if err != nil {
		return flow.Outcome{}, err
	}
	s, err := findService(caller, config.Service)
	if err != nil {
		return flow.Outcome{}, err
	}
	ctx, cancel := withDefaultTimeout(ctx, task, s.limits.ServiceSeconds)
	defer cancel()
	request, err := s.request(ctx, config, http.Header{
		"User-Agent":      {"nbkeel/" + p.Version},
		"Idempotency-Key": {fmt.Sprintf("%.16x", sha256.Sum256([]byte(task.Run+"/"+task.Path)))},
	})
	if err != nil {
		return flow.Outcome{}, err
	}
	outcome, err := s.send(request)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

func (s *service) request(ctx context.Context, config flow.ServiceConfig, header http.Header) (*http.Request, error) {
	address, err := s.address(config.Path, config.Query)
	if err != nil {
		return nil, err
	}
	method, body := http.MethodGet, []byte(nil)
	if config.Body != nil {
		method, body = http.MethodPost, []byte(flow.Text(config.Body))
		header.Set("Content-Type", "application/json")
		if _, text := config.Body.(string); text && !json.Valid(body) {
			header.Set("Content-Type", "text/plain; charset=utf-8")
		}
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(config.Method, method), address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fault.New(fault.Usage, "%v", err).Next("correct the cell's method and path")
	}
	request.Header = header
	return request, s.addHeaders(header, config.Headers)
}

// address puts a cell's path and query under the service's URL.
func (s *service) address(path string, query map[string]any) (*url.URL, error) {
	given, err := url.Parse(path)
	if err != nil || given.Scheme != "" || strings.HasPrefix(path, "//") || !plainPath(given.Path) {
		return nil, fault.New(fault.Refused, "the path %q is not one under the URL of the service %s", textview.Shorten(path, 200), s.name).
			Next("give only what follows that URL, with no host, .. or backslash")
	}
	values := given.Query()
	for name, value := range query {
		list, many := value.([]any)
		if !many && value != nil {
			list = []any{value}
		}
		for _, item := range list {
			values.Add(name, flow.Text(item))
		}
	}
	maps.Copy(values, s.base.Query())
	address := *s.base
	if address.RawQuery = values.Encode(); given.Path != "" {
		address.Path = strings.TrimSuffix(s.base.Path, "/") + "/" + strings.TrimPrefix(given.Path, "/")
		address.RawPath = strings.TrimSuffix(s.base.EscapedPath(), "/") + "/" + strings.TrimPrefix(given.EscapedPath(), "/")
	}
	return &address, nil
}

// plainPath reports whether no server would take a decoded path to lead upwards, though it decodes it again.
func plainPath(path string) bool {
	again := strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", `\`, "%3b", ";")
	for before := ""; before != path; {
		before, path = path, again.Replace(strings.ToLower(path))
	}
	for segment := range strings.SplitSeq(path, "/") {
		if name, _, _ := strings.Cut(segment, ";"); strings.TrimSpace(name) == ".." {
			return false
		}
	}
	return !strings.Contains(path, `\`) && !strings.ContainsFunc(path, unicode.IsControl)
}

// addHeaders adds a cell's headers, and then the service's own.
func (s *service) addHeaders(header http.Header, given map[string]any) error {
	// Proxies choose a host or a path by these.
	reserved := append(slices.Collect(maps.Keys(s.headers)), "Host", "Forwarded", "X-Forwarded-Host", "X-Original-URL", "X-Rewrite-URL")
	for name, value := range given {
		if slices.ContainsFunc(reserved, func(own string) bool { return strings.EqualFold(own, name) }) {
			return fault.New(fault.Refused, "a cell can't set the header %s of the service %s", name, s.name).Next("take it out of the cell")
		}
		header.Set(name, flow.Text(value))
	}
	for name, value := range s.headers {
		header.Set(name, value)
	}
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) {
			return fault.New(fault.Usage, "the header %q has a line break or another character that HTTP forbids", name).
				Next("send the value in the body, or encode it, as with {{ .vars.x | @uri }}")
		}
	}
	return nil
}

// follow lets a redirect through only to another place under the service's URL.
func (s *service) follow(next *http.Request, earlier []*http.Request) error {
	to := next.URL
	under := strings.HasPrefix(to.Path+"/", strings.TrimSuffix(s.base.Path, "/")+"/") && plainPath(to.Path)
	switch {
	case to.Scheme != s.base.Scheme || !strings.EqualFold(to.Host, s.base.Host) || !under:
		return fault.New(fault.Refused, "the service %s redirects to %s://%s%s, which is not under its URL", s.name, to.Scheme, to.Host, to.EscapedPath()).
			Next("if that address is right, name it in the settings")
	case len(earlier) == 10:
		return fault.New(fault.Refused, "the service %s redirects again and again", s.name).Next("check the cell's path")
	}
	return nil
}

func (s *service) send(request *http.Request) (outcome flow.Outcome, err error) {
	response, err := (&http.Client{CheckRedirect: s.follow}).Do(request)
	if err != nil {
		return outcome, s.unreachable(err)
	}
	defer response.Body.Close()
	outcome.Log = fmt.Sprintf("%s %s: %s", request.Method, cmp.Or(request.URL.EscapedPath(), "/"), response.Status)
	limit := int64(s.limits.OutputMiB) << 20
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case response.StatusCode/100 != 2:
		return outcome, s.rejection(response, body)
	case err != nil:
		return outcome, s.unreachable(err)
	case int64(len(body)) > limit:
		return outcome, fault.New(fault.Limit, "the service %s answered with more than %d MiB", s.name, s.limits.OutputMiB).
			Next("ask for less, or raise limits.output_mib")
	}
	outcome.Output = flow.OutputOf(body)
	return outcome, nil
}

func (s *service) unreachable(err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its own text has the query, where a key may be
	}
	return fault.New(fault.Unavailable, "the service %s does not answer: %v", s.name, err).Next("check its url, or give the cell retries")
}

func (s *service) rejection(response *http.Response, body []byte) error {
	fact := fmt.Sprintf("the service %s answered %s", s.name, response.Status)
	// It is redacted first, as a value that the clip cuts would not be found.
	if words := strings.Fields(secret.Redact(string(body[:min(len(body), 2*secret.MaxSize)]))); len(words) > 0 {
		fact += ": " + textview.Shorten(strings.Join(words, " "), 300)
	}
	if code := response.StatusCode; code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests {
		return fault.New(fault.Unavailable, "%s", fact).Next("resume the run later, or give the cell retries")
	}
	return fault.New(fault.Refused, "%s", fact).Next("check the cell's request and the service's headers")
}
