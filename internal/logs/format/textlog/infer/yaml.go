package infer

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"chiphours/internal/textio"
)

// profile and rule are written as docs/profiles.md describes them.
type profile struct {
	Name       string `yaml:"name"`
	Loop       bool   `yaml:"loop"`
	Caveat     string `yaml:"caveat,omitempty"`
	TimeMatch  quoted `yaml:"time_match,omitempty"`
	TimeFormat quoted `yaml:"time_format,omitempty"`
	Rules      []rule `yaml:"rules"`
}

type rule struct {
	Event         string   `yaml:"event"`
	Name          string   `yaml:"name,omitempty"`
	Cause         string   `yaml:"cause,omitempty"`
	Match         quoted   `yaml:"match"`
	Also          []quoted `yaml:"also,omitempty"`
	Unless        quoted   `yaml:"unless,omitempty"`
	Bar           bool     `yaml:"bar,omitempty"`
	Totals        []int64  `yaml:"totals,omitempty,flow"`
	PerEpoch      bool     `yaml:"per_epoch,omitempty"`
	StepsPerEpoch int64    `yaml:"steps_per_epoch,omitempty"`
	StepOffset    int64    `yaml:"step_offset,omitempty"`
	Unit          string   `yaml:"unit,omitempty"`
	Estimate      bool     `yaml:"estimate,omitempty"`

	comment string
	example []byte
}

// quoted is written in single quotes, in which a pattern's backslashes stay as they are.
type quoted string

// MarshalYAML implements yaml.Marshaler.
func (q quoted) MarshalYAML() (any, error) {
	// A pattern cannot spell bytes that are no UTF-8, such as a label's in Latin-1.
	pattern := strings.ToValidUTF8(string(q), `\W+`)
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.SingleQuotedStyle, Value: pattern}, nil
}

var unprintable = regexp.MustCompile(`[\s\pC\pZ\x{FFFD}]+`)

func (p profile) text(summary string) (string, error) {
	var root yaml.Node
	if err := root.Encode(p); err != nil {
		return "", err
	}
	root.HeadComment = "Inferred: " + summary + ".\nCorrect what is wrong, and give the file to --profile."
	for i, node := range root.Content[len(root.Content)-1].Content {
		const longestExample = 150
		r := p.Rules[i]
		if node.HeadComment = r.comment + "."; r.example != nil {
			example := strings.TrimSpace(unprintable.ReplaceAllString(string(r.example), " "))
			node.HeadComment = r.comment + ", as in\n  " + textio.Clip(example, longestExample)
		}
	}
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return "", err
	}
	return b.String(), encoder.Close()
}
