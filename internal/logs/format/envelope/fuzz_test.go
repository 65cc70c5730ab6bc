package envelope_test

import (
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/envelope"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/simulate"
)

// unwrap returns the text of each sender, as another format is given it.
func unwrap(text format.Text) (texts []string, found bool) {
	keep := format.Format{Holds: format.Events, New: format.Whole(func(text format.Text) (format.Result, error) {
		all, err := io.ReadAll(text)
		texts = append(texts, string(all))
		return format.Result{}, err
	})}
	wrapped, found, err := envelope.Detect(text, func(format.Text) (format.Format, error) { return keep, nil })
	if !found || err != nil {
		return nil, false
	}
	_, _ = formattest.Read(wrapped, text) // no sender gives a segment, so it is refused
	return texts, true
}

var envelopeNames = slices.Sorted(maps.Keys(simulate.Envelopes))

// export has a pod print each line, a second after the last.
func export(name string, printed ...string) string {
	var lines []simulate.PodLine
	for i, text := range printed {
		at := simulate.Start.Add(time.Duration(i) * time.Second)
		lines = append(lines, simulate.PodLine{Pod: "a-0", At: at, Text: text})
	}
	return simulate.Envelopes[name].Export(lines)
}

// FuzzRoundTrip requires that each envelope gives back the lines that went into it, in order.
func FuzzRoundTrip(f *testing.F) {
	for i := range envelopeNames {
		f.Add(uint8(i), "step 1 loss 2\n{\"log\": \"a\\n\"}\n[pod/b/main] é  }\n2026-01-01T00:00:00Z stdout P x")
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		printed := []string{"one line", "is too few", "to show some envelopes"}
		for line := range strings.SplitSeq(strings.ToValidUTF8(text, "?"), "\n") {
			// With nothing around it, a line may be an envelope itself, and is unwrapped too.
			printed = append(printed, "<"+strings.Join(strings.FieldsFunc(line, unicode.IsControl), " ")+">")
		}
		name := envelopeNames[int(kind)%len(envelopeNames)]
		texts, _ := unwrap(formattest.Text("export", export(name, printed...), format.Settings{}))
		if want := strings.Join(printed, "\n") + "\n"; len(texts) != 1 || texts[0] != want {
			t.Errorf("%s gives %q, want %q", name, texts, want)
		}
	})
}

// FuzzAnyBytes requires that the texts do not depend on how the bytes come, and are not much more than those.
func FuzzAnyBytes(f *testing.F) {
	for _, name := range envelopeNames {
		f.Add(export(name, "step 1", "step 2"))
	}
	f.Add("2026-01-01T00:00:00.1Z stdout P a\n2026-01-01T00:00:00.2Z stderr F b\n2026-01-01T00:00:00.3Z stdout F c\n")
	f.Add(`{"log":"a\r","stream":"stdout","time":"2026-01-01T00:00:00Z"}` + "\n")
	f.Fuzz(func(t *testing.T, data string) {
		whole, found := unwrap(formattest.Text("export", data, format.Settings{}))
		if !found {
			return
		}
		const growth = 3 // a byte that is no UTF-8 becomes a replacement character
		if size := len(strings.Join(whole, "")); size > growth*len(data) {
			t.Errorf("%d bytes give %d", len(data), size)
		}
		text := formattest.Text("export", data, format.Settings{})
		text.Reader = iotest.OneByteReader(text.Reader)
		if split, _ := unwrap(text); !slices.Equal(split, whole) {
			t.Errorf("byte by byte it gives %q, want %q", split, whole)
		}
	})
}
