package config_test

import (
	"strings"
	"testing"

	"chiphours/internal/router/config"
	"chiphours/internal/testenv"
)

func TestTenantsAreCheckedAndNoKeyIsQuoted(t *testing.T) {
	key := "key_sha256: " + strings.Repeat("ab", 32)
	for tenants, mentions := range map[string]string{
		"{name: e\u0301quipe, " + key + "}":                "",
		"{name: a}":                                        "give key_env or key_sha256",
		"{name: a, key_env: sk-secret}":                    "is not set",
		"{name: a, key_sha256: sk-secret}":                 "64 hex digits",
		"{name: a, tokens_per_minute: 0, " + key + "}":     "leave a limit out",
		"{name: a, " + key + "}, {name: b, " + key + "}":   "have the same key",
		"{name: a, " + key + "}, {name: a, key_env: PATH}": "a name of its own",
	} {
		said := ""
		if _, err := config.Parse([]byte("tenants: [" + tenants + "]")); err != nil {
			said = err.Error()
		}
		if !testenv.Says(said, mentions) || strings.Contains(said, "sk-secret") {
			t.Errorf("%s gives %q, want %q", tenants, said, mentions)
		}
	}
}
