package hostlist_test

import (
	"slices"
	"testing"

	"chiphours/internal/hostlist"
)

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// FuzzRoundTrip requires that a list stands for as many names as it says, and for the same ones once compressed.
func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{"lx[015,018-033],login1", "rack[0-3]_blade[8-11]", "n[08-12,9],n010,,7", "a[1-2]0[9-10]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := hostlist.Parse(text)
		if err != nil {
			return
		}
		if list.Len() > hostlist.MaxHosts {
			t.Fatalf("it stands for %d names", list.Len())
		}
		names, _ := expand(text)
		if len(names) != list.Len() {
			t.Fatalf("it counts %d names, and has %d", list.Len(), len(names))
		}
		compressed := hostlist.Compress(names)
		again, err := expand(compressed)
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(again)), distinct(names)) {
			t.Errorf("it is compressed to %q, which gives %d names: %v", compressed, len(again), err)
		}
	})
}
