package source

import (
	"path/filepath"
	"slices"
	"strings"

	"chiphours/internal/textio"
)

// Labels names each file by as few of the last parts of its path as tell it from the others, or else in a way that lasts.
func Labels(files []File, lasting bool) []string {
	host := Host()
	names := make([]string, len(files))
	parts := make([][]string, len(files))
	var open []int
	for i, f := range files {
		absolute, _ := filepath.Abs(f.Path)
		if f.Path == Stdin {
			absolute = "stdin"
		}
		parts[i], names[i] = strings.Split(absolute, string(filepath.Separator)), host+":"+absolute
		if !lasting {
			open = append(open, i)
		}
	}
	for depth := 0; len(open) > 0; depth++ {
		holders := map[string]int{}
		for _, i := range open {
			names[i] = filepath.Join(parts[i][max(len(parts[i])-max(depth, 1), 0):]...)
			if depth == 0 {
				names[i] = strings.TrimSuffix(names[i], filepath.Ext(names[i]))
			}
			holders[names[i]]++
		}
		open = slices.DeleteFunc(open, func(i int) bool { return holders[names[i]] == 1 && names[i] != "" || depth > len(parts[i]) })
	}
	for i, name := range names {
		names[i] = textio.Clip(name[max(len(name)-textio.MaxNameBytes, 0):], textio.MaxNameBytes)
	}
	return names
}
