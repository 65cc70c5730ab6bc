package config_test

import (
	"fmt"
	"strings"
	"testing"

	"chiphours/internal/router/config"
	"chiphours/internal/testenv"
)

const kthena = `
scheduler:
  pluginConfig:
    - {name: least-request, args: {maxWaitingRequests: 0}}
    - {name: least-latency, args: {TTFTTPOTWeightFactor: 0.25}}
    - {name: prefix-cache, args: {blockSizeToHash: 32, maxBlocksToMatch: 16, maxHashCacheSize: 100, topKMatches: 2}}
    - {name: kvcache-aware, args: {blockSizeToHash: 16}}
  plugins:
    Filter: {enabled: [least-request], disabled: [lora-affinity]}
    Score:
      enabled: [{name: least-latency, weight: 3}, {name: random, weight: 1}, {name: gpu-usage}, {name: prefix-cache, weight: -1}]
      disabled: []
auth: {issuer: "", audiences: [], jwksUri: ""}
`

func TestKthenasSettingsLoadUnchanged(t *testing.T) {
	for text, want := range map[string]string{
		kthena:          "[{least-latency 3} {gpu-usage 0} {prefix-cache 0}] {10 0.25 false {32 16 100} 2}",
		"scheduler: {}": "[{least-request 1} {least-latency 1} {prefix-cache 1}] {10 0.5 false {64 128 50000} 5}",
		"policy: least-latency\nscheduler: {pluginConfig: [{name: least-latency, args: {scoreHalfMeasured: true}}]}": "[{least-latency 1}] {10 0.5 true {64 128 50000} 5}",
	} {
		c, err := config.Parse([]byte(text))
		testenv.Must(t, err)
		if got := fmt.Sprint(c.Policy.Scorers, c.Settings); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestWhatWouldBeIgnoredIsRefused(t *testing.T) {
	edit := func(old, with string) string { return strings.Replace(kthena, old, with, 1) }
	for text, mentions := range map[string]string{
		edit("{name: gpu-usage}", "{name: kvcache-aware}"): `no scorer named "kvcache-aware"`, edit("[least-request]", "[gpu-usage]"): `no filter named "gpu-usage"`,
		edit("name: least-request", "name: fastest"): `"fastest"`, edit("0.25", "1.5"): "from 0 to 1", edit("0.25", ".nan"): "from 0 to 1",
		edit("topKMatches", "topK"): "topK of prefix-cache", edit(`issuer: ""`, "issuer: me"): "JWT", edit("Filter", "filter"): "line 9: field filter not found",
		kthena + "policy: random": "not both", "retry: 3": "field retry not found", "slo: ttft=500": "units",
		"backends: [10.0.0.1:8000]": "not a URL", "backends: ['http://me:secret@a']": "password", "backends: [{url: 'http://a', drained: true}]": "drained",
		"backends: [{url: 'http://a', api_key_env: NO_SUCH_VARIABLE}]": "not set",
	} {
		if _, err := config.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), mentions) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want an error with %q, not: %v", mentions, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(kthena + "backends: [http://a/v1/, {url: 'dns+http://b:1', models: [c]}]\nslo: ttft=1s\n")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := config.Parse([]byte(text)); err == nil && c.Policy != nil && c.Policy.Layout.MaxBlocks > 0 && len(c.Policy.Layout.Cut("", []byte("a"))) != 1 {
			t.Error(c.Policy.Layout)
		}
	})
}
