package wire_test

import (
	"io"
	"strings"
	"testing"

	"chiphours/internal/router/wire"
)

func TestIdsAreReplacedWhereverTheAnswerIsCut(t *testing.T) {
	form := `data: {"response":{"id":"@a","previous_response_id": "@b","output":[{"id":"msg_1","text":"` +
		strings.Repeat("x", 600) + ` \"id\":\"resp_c\""}],"response_id":"@a"}}` + "\n\n" + `{"id": "@a"`
	answer := strings.ReplaceAll(form, "@", "resp_")
	want := strings.ReplaceAll(form, "@", "new-resp_")
	for cut := range len(answer) {
		pieces := io.MultiReader(strings.NewReader(answer[:cut]), strings.NewReader(answer[cut:]))
		got, err := io.ReadAll(wire.WithIDs(io.NopCloser(pieces), func(id string) string { return "new-" + id }))
		if err != nil || string(got) != want {
			t.Fatalf("cut at %d: %v, %s", cut, err, got)
		}
	}
}
