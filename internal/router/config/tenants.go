package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"chiphours/internal/router/tenant"
)

type tenantSection struct {
	Name              string   `yaml:"name"`
	KeyEnv            string   `yaml:"key_env"`
	KeySHA256         digests  `yaml:"key_sha256"`
	SharesCache       bool     `yaml:"shares_cache"`
	Priority          int      `yaml:"priority"`
	Weight            *float64 `yaml:"weight"`
	RequestsPerMinute *float64 `yaml:"requests_per_minute"`
	TokensPerMinute   *float64 `yaml:"tokens_per_minute"`
	MaxInFlight       *float64 `yaml:"max_in_flight"`
}

type digests []string

// UnmarshalYAML also takes one that is not in a list.
func (d *digests) UnmarshalYAML(decode func(any) error) error {
	var one string
	if decode(&one) == nil {
		*d = digests{one}
		return nil
	}
	return decode((*[]string)(d))
}

const maxTenants = 1000

var tenantName = sync.OnceValue(func() *regexp.Regexp { // it takes 4 ms, which other commands need not spend
	return regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@/ -]{0,63}$`)
})

func parseTenants(sections []tenantSection) (all []tenant.Settings, err error) {
	if len(sections) > maxTenants {
		return nil, fmt.Errorf("there are over %d tenants", maxTenants)
	}
	names := map[string]bool{}
	owners := map[tenant.Digest]string{}
	for _, section := range sections {
		if !tenantName().MatchString(section.Name) || names[section.Name] {
			return nil, fmt.Errorf("each tenant needs a name of its own, of up to 64 letters, digits and ._@/-, which %.70q is not", section.Name)
		}
		names[section.Name] = true
		settings, err := section.settings()
		if err != nil {
			return nil, fmt.Errorf("tenant %s: %w", section.Name, err)
		}
		for _, key := range settings.Keys {
			if other, isTaken := owners[key]; isTaken && other != section.Name {
				return nil, fmt.Errorf("tenants %s and %s have the same key", other, section.Name)
			}
			owners[key] = section.Name
		}
		all = append(all, settings)
	}
	return all, nil
}

func (s *tenantSection) settings() (tenant.Settings, error) {
	settings := tenant.Settings{Name: s.Name, Priority: s.Priority, SharesCache: s.SharesCache}
	var maxInFlight float64
	for to, given := range map[*float64]*float64{
		&settings.Weight: s.Weight, &settings.RequestsPerMinute: s.RequestsPerMinute,
		&settings.TokensPerMinute: s.TokensPerMinute, &maxInFlight: s.MaxInFlight,
	} {
		if given == nil {
			continue
		}
		if isSound := *given >= 1 && *given <= 1e12; !isSound {
			return settings, errors.New("a weight or a limit must be from 1 to 10^12; leave a limit out to have none")
		}
		*to = *given
	}
	settings.MaxInFlight = int(maxInFlight)
	for key := range strings.FieldsSeq(os.Getenv(s.KeyEnv)) {
		settings.Keys = append(settings.Keys, sha256.Sum256([]byte(key)))
	}
	if s.KeyEnv != "" && len(settings.Keys) == 0 {
		return settings, errors.New("the variable that key_env names is not set") // it may be the key itself, so it is not quoted
	}
	for _, text := range s.KeySHA256 {
		digest, err := hex.DecodeString(text)
		if err != nil || len(digest) != sha256.Size || tenant.Digest(digest) == sha256.Sum256(nil) {
			return settings, errors.New("key_sha256 wants the 64 hex digits that `printf %s KEY | sha256sum` prints, for a key that is not empty")
		}
		settings.Keys = append(settings.Keys, tenant.Digest(digest))
	}
	if len(settings.Keys) == 0 {
		return settings, errors.New("give key_env or key_sha256")
	}
	return settings, nil
}
