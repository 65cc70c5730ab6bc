package input

import (
	"path/filepath"
	"slices"
	"strings"

	"chiphours/internal/format"
)

// labels names each file by as few of the last parts of its path as tell it from the others.
func labels(files []file) []string {
	names, parts := make([]string, len(files)), make([][]string, len(files))
	var open []int
	for i, f := range files {
		absolute, _ := filepath.Abs(f.path)
		if parts[i], open = strings.Split(absolute, string(filepath.Separator)), append(open, i); f.path == Stdin {
			parts[i] = []string{"stdin"}
		}
	}
	for depth := 0; len(open) > 0; depth++ {
		holders := map[string]int{}
		for _, i := range open {
			if names[i] = filepath.Join(parts[i][max(len(parts[i])-max(depth, 1), 0):]...); depth == 0 {
				names[i] = strings.TrimSuffix(names[i], filepath.Ext(names[i]))
			}
			holders[names[i]]++
		}
		open = slices.DeleteFunc(open, func(i int) bool { return holders[names[i]] == 1 && names[i] != "" || depth > len(parts[i]) })
	}
	for i, name := range names {
		names[i] = format.Clip(name[max(len(name)-format.MaxNameBytes, 0):], format.MaxNameBytes)
	}
	return names
}
