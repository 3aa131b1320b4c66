//go:build unix && cluster

package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// certify writes NAME.pem and NAME.key in the project's home. With no issuer, it makes an authority.
func (p *project) certify(name string, issuer *tls.Certificate) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	check(p.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, public, issuer.PrivateKey)
	check(p.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(p.t, err)
	file := filepath.Join(p.home, name)
	p.write(file+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	p.write(file+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	pair, err := tls.LoadX509KeyPair(file+".pem", file+".key")
	check(p.t, err)
	return &pair
}

// tlsFront puts mutual TLS before Temporal. callers gives each pair of a certificate's name and a key that has come by.
func (p *project) tlsFront(temporal string) (address string, callers func() []string) {
	authority, authorities := p.certify("authority", nil), x509.NewCertPool()
	authorities.AddCert(authority.Leaf)
	p.certify("analyst", authority)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: temporal})
	transport := &http.Transport{Protocols: &http.Protocols{}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	// gRPC wants a refusal's headers and its end in one frame, which an early flush would part.
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Header.Get("Grpc-Status") != "" {
			r.ContentLength = 0
		}
		return nil
	}
	var mu sync.Mutex
	seen := map[string]bool{}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		seen[r.TLS.PeerCertificates[0].Subject.CommonName+", "+r.Header.Get("Authorization")] = true
		mu.Unlock()
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, proxy.ErrorLog
	front.TLS = &tls.Config{
		Certificates: []tls.Certificate{*p.certify("temporal.test", authority)}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authorities,
	}
	front.StartTLS()
	p.t.Cleanup(front.Close)
	return front.Listener.Addr().String(), func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(maps.Keys(seen))
	}
}

func TestClusterUsesTLSAKeyAndANamespace(t *testing.T) {
	p, s := newProject(t), sharedServers(t)
	p.useCluster(true, true)
	address, callers := p.tlsFront(s.TemporalAddress())
	const key = "tmprl-9d1c0b7a55e3"
	p.setenv("NBKEEL_TEMPORAL="+address, "TEMPORAL_KEY="+key)
	p.write("a.anb", onlyAGate)
	settle := func(namespace, authority string) {
		p.userSettings(fmt.Sprintf(`[cluster]
namespace = %q
api_key = "TEMPORAL_KEY"
ca_file = %q
cert_file = "analyst.pem"
key_file = "analyst.key"
server_name = "temporal.test"`, namespace, authority))
	}

	p.certify("stranger", nil)
	settle(otherNamespace, "stranger.pem")
	contains(t, p.run(4, "flow", "run", "a.anb", "--detach").output(), "unknown authority")
	equal(t, callers(), nil)

	settle("nowhere", "authority.pem")
	contains(t, p.run(2, "worker").output(), `no namespace "nowhere"`)

	settle(otherNamespace, "authority.pem")
	p.worker()
	run := p.json(4, "flow", "run", "a.anb").is("status", "paused").text("run_id")
	lacks(t, histories(t, s.client(t, otherNamespace), run)[0].wire(), key)
	equal(t, callers(), []string{"analyst, Bearer " + key})
}
