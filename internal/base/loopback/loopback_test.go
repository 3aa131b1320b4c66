package loopback

import "testing"

func TestOnlyLiteralLoopbackCounts(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "LOCALHOST": true, "127.0.0.1": true, "127.8.9.1": true, "::1": true,
		"": false, "0.0.0.0": false, "::": false, "localhost.example": false, "127.0.0.1.example": false, "192.0.2.1": false,
	} {
		if Is(host) != want {
			t.Errorf("Is(%q) = %v", host, !want)
		}
	}
}
