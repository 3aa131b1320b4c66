package httpserver

import (
	"maps"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// guard holds what is true of every request, whoever sends it.
func (s *Server) guard(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if name := hostname(r.Host); !s.isOwnName(name) {
		return fault.New(fault.Refused, "this server is not called %.100q", name).Next("call it by its address, or start it with --allow-host NAME")
	}
	if origin := r.Header.Get("Origin"); origin != "" && !s.isOwnOrigin(origin, r) {
		return fault.New(fault.Refused, "pages from %.100q may not call this server", origin).Next("call it from its own pages, or from a program")
	}
	if r.ContentLength != 0 {
		most := int64(s.Caller.Limits().RequestMiB) << 20
		if r.Body = http.MaxBytesReader(w, r.Body, most); r.ContentLength > most {
			return tooLarge(most)
		}
	}
	return nil
}

func tooLarge(most int64) error {
	return fault.New(fault.Limit, "the request is over the limit of %d MiB", most>>20).
		Next("send less, or raise limits.request_mib in the server's nbkeel.toml")
}

func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }

// isOwnName stops a page whose own name has been pointed at this machine. That can't be done with an address.
func (s *Server) isOwnName(name string) bool {
	if ip, err := netip.ParseAddr(name); err == nil && (s.exposed || ip.IsLoopback()) {
		return true
	}
	return strings.EqualFold(name, "localhost") || slices.ContainsFunc(s.Hosts, func(own string) bool { return strings.EqualFold(name, hostname(own)) })
}

// isOwnOrigin counts ports, as other programs on the same machine serve pages too. A proxy may have rewritten Host.
func (s *Server) isOwnOrigin(origin string, r *http.Request) bool {
	scheme, host, _ := strings.Cut(strings.ToLower(origin), "://")
	if scheme != "https" && (scheme != "http" || r.TLS != nil) {
		return false
	}
	return strings.EqualFold(host, r.Host) || slices.ContainsFunc(s.Hosts, func(own string) bool { return strings.EqualFold(host, own) })
}

func addressOf(r *http.Request) string {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	return address
}

// A limiter allows each key so many requests a second. A nil one allows all.
type limiter struct {
	rate    rate.Limit
	burst   int
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

// newLimiter lets a key spend at once what it would get in the time `saved`.
func newLimiter(perSecond float64, saved time.Duration) *limiter {
	if perSecond == 0 {
		return nil
	}
	return &limiter{rate: rate.Limit(perSecond), burst: int(math.Ceil(min(perSecond*saved.Seconds(), 1e9))), buckets: map[string]*rate.Limiter{}}
}

// A tooSoon is a refusal that says when to come back.
type tooSoon struct {
	error
	seconds int
}

func (t tooSoon) Unwrap() error { return t.error }

func (l *limiter) take(key, what string) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.swept) > time.Minute {
		maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.Tokens() >= float64(l.burst) })
		l.swept = time.Now()
	}
	if l.buckets[key] == nil {
		l.buckets[key] = rate.NewLimiter(l.rate, l.burst)
	}
	if l.buckets[key].Allow() {
		return nil
	}
	seconds := max(int(math.Ceil((1-l.buckets[key].Tokens())/float64(l.rate))), 1)
	return tooSoon{fault.New(rateLimited, "there have been too many %s", what).
		Next("try again in %d s, or start the server with a higher --rate", seconds), seconds}
}
