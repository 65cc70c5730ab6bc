package pickle_test

import (
	"fmt"
	"strings"
	"testing"

	"chiphours/internal/logs/format/flight/pickle"
)

// describe stops after some values, since a pickle can hold itself.
func describe(root pickle.Value) string {
	const most = 200
	var text strings.Builder
	queue := []pickle.Value{root}
	for i := 0; i < min(len(queue), most); i++ {
		v := queue[i]
		fmt.Fprintf(&text, "%d %q %d;", v.Int(), v.Bytes(), v.Len())
		for item := range min(v.Len(), most) {
			queue = append(queue, v.Item(item))
		}
		for key, member := range v.Members() {
			fmt.Fprintf(&text, "%q:", key)
			queue = append(queue, member)
		}
	}
	return text.String()
}

// FuzzDecode requires that a value depends neither on what its decoder read before nor on the bytes after it,
// and that a pickle which is cut short gives that same value or none.
func FuzzDecode(f *testing.F) {
	seeds := [][]byte{
		[]byte("\x80\x02}q\x00(X\x01\x00\x00\x00aq\x01]q\x02(J\xfe\xff\xff\xff\x8a\x02\x01\x02N\x88eh\x01h\x01h\x02\x86u."),
		[]byte("\x80\x05\x95\x10\x00\x00\x00\x00\x00\x00\x00]\x94(\x8c\x01a\x94h\x00K\x07M\x01\x02\x87)eK\x01a."),
	}
	f.Add(seeds[0], uint(20))
	f.Add(seeds[1], uint(5))
	f.Fuzz(func(t *testing.T, data []byte, cut uint) {
		root, err := new(pickle.Decoder).Decode(data)
		if err != nil {
			return
		}
		want := describe(root)
		var used pickle.Decoder
		for _, seed := range seeds {
			if _, err := used.Decode(seed); err != nil {
				t.Fatal(err)
			}
		}
		if again, err := used.Decode([]byte(string(data) + "K\x01.")); err != nil || describe(again) != want {
			t.Errorf("got %s, %v; want %s", describe(again), err, want)
		}
		if part, err := used.Decode(data[:cut%uint(len(data))]); err == nil && describe(part) != want {
			t.Errorf("a part gives %s, want %s", describe(part), want)
		}
	})
}
