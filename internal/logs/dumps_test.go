package logs_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"slices"
	"testing"

	"chiphours/internal/diagnose/collective"
	"chiphours/internal/logs"
	"chiphours/internal/logs/format"
)

func TestDumpsAreReadOnlyWhenWanted(t *testing.T) {
	captured := func(name string) string {
		content, err := os.ReadFile("../../testdata/captures/torch-2.16.0-flight-recorder/" + name)
		must(t, err)
		return string(content)
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(captured("pickle/rank_2")))
	must(t, err)
	must(t, writer.Close())
	root := folder(t, map[string]string{
		"rank_0": captured("pickle/rank_0")[:900], "rank_1.json": captured("json/rank_1.json"),
		"rank_2.gz": zipped.String(), "rank_3": captured("pickle/rank_3"),
	})
	if c := reader(root).Read(); len(c.Dumps)+len(c.Warnings) > 0 || c.Err() != nil {
		t.Errorf("for a report: %+v", c)
	}
	settings := format.Settings{Wants: format.Events | format.Dumps}
	c := logs.NewReader([]string{root}, logs.Options{Settings: settings}).Read()
	verdict := collective.Blame(c.Dumps)
	blamesRank2 := len(verdict.Culprits) == 1 && verdict.Culprits[0].Rank == 2
	if !blamesRank2 || !slices.Equal(verdict.Cut, []int{0}) || len(c.Warnings) != 1 {
		t.Errorf("%+v\n%q", verdict, c.Warnings)
	}
}
