package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"chiphours/internal/router/schedule"
)

// goType is the end of a YAML error, which names types that mean nothing to a user.
var goType = regexp.MustCompile(`(?m) (in type|into) .*$`)

// kthenaSection is the scheduler key of Kthena's router.
type kthenaSection struct {
	PluginConfig []struct {
		Name string         `yaml:"name"`
		Args map[string]any `yaml:"args"`
	} `yaml:"pluginConfig"`
	// Kthena reads the disabled lists and never consults them.
	Plugins struct {
		Filter struct{ Enabled, Disabled []string } `yaml:"Filter"`
		Score  struct {
			Enabled  []schedule.Weighted
			Disabled []any
		} `yaml:"Score"`
	} `yaml:"plugins"`
}

func (k *kthenaSection) hasPlugins() bool {
	return k.Plugins.Filter.Enabled != nil || k.Plugins.Score.Enabled != nil
}

func (k *kthenaSection) policy(settings *schedule.Settings) (*schedule.Policy, error) {
	for _, plugin := range k.PluginConfig {
		if plugin.Name == "kvcache-aware" { // its arguments do nothing until it is enabled, which is refused
			continue
		} else if _, err := schedule.Named(plugin.Name, *settings); err != nil {
			return nil, fmt.Errorf("pluginConfig: chiphours has no plugin named %q", plugin.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(plugin.Args)) {
			if err := setArgument(settings, plugin.Name+" "+name, plugin.Args[name]); err != nil {
				return nil, fmt.Errorf("%s of %s: %w", name, plugin.Name, err)
			}
		}
	}
	filters := k.Plugins.Filter.Enabled
	scorers := k.Plugins.Score.Enabled
	if !k.hasPlugins() {
		filters = []string{"least-request"}
		scorers = []schedule.Weighted{{Name: "least-request", Weight: 1}, {Name: "least-latency", Weight: 1}, {Name: "prefix-cache", Weight: 1}}
	}
	isRandom := func(w schedule.Weighted) bool { return w.Name == "random" }
	if slices.ContainsFunc(scorers, func(w schedule.Weighted) bool { return !isRandom(w) }) {
		scorers = slices.DeleteFunc(scorers, isRandom)
	}
	for i := range scorers {
		scorers[i].Weight = max(scorers[i].Weight, 0)
	}
	return schedule.NewPolicy("scheduler", filters, scorers, *settings)
}

func setArgument(s *schedule.Settings, name string, value any) error {
	counts := map[string]*int{
		"least-request maxWaitingRequests": &s.MaxWaiting, "prefix-cache topKMatches": &s.TopMatches, "prefix-cache blockSizeToHash": &s.Prefix.BlockBytes,
		"prefix-cache maxBlocksToMatch": &s.Prefix.MaxBlocks, "prefix-cache maxHashCacheSize": &s.Prefix.CacheBlocks,
	}
	number := math.NaN()
	switch v := value.(type) {
	case int:
		number = float64(v)
	case float64:
		number = v
	}
	switch flag, isFlag := value.(bool); {
	case name == "least-latency scoreHalfMeasured" && isFlag:
		s.ScoreHalfMeasured = flag
	case name == "least-latency scoreHalfMeasured":
		return errors.New("want true or false")
	case name == "least-latency TTFTTPOTWeightFactor":
		s.TTFTWeight = number
		if !(number >= 0 && number <= 1) {
			return errors.New("want a number from 0 to 1")
		}
	case counts[name] == nil:
		return errors.New("there is no such argument")
	case number != math.Trunc(number) || number > math.MaxInt32:
		return errors.New("want a whole number under 2^31")
	case number > 0: // others take the default
		*counts[name] = int(number)
	}
	return nil
}
