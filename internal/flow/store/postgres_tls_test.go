package store

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestOnlyLoopbackFallsBackToNoEncryption(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for host, want := range map[string]bool{"db.test": false, "one.test,two.test": false, "127.0.0.1": true, "localhost": true} {
		config, err := pgconn.ParseConfig("postgres://u@" + host + "/d")
		if err != nil {
			t.Fatal(err)
		}
		requireTLS(config)
		plain := config.TLSConfig == nil
		for _, f := range config.Fallbacks {
			plain = plain || f.TLSConfig == nil
		}
		if plain != want {
			t.Errorf("%s may be reached unencrypted: %v", host, plain)
		}
	}
}
