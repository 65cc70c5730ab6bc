package eventfmt

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestALineThatFitsATemplateIsReadAsTheDecoderWouldReadIt(t *testing.T) {
	shapes := []string{
		`{"job_name": "a", "step_count": STEP, "step_start_time": TIME}`,
		`{"job_name": "b 7", "step_start_time": TIME, "step_count": STEP}`,
		`{"job_name": "a", "rank": 7, "step_count": STEP, "step_start_time": TIME}`,
		`{"job_name": "a", "rank": STEP, "step_count": 7, "step_start_time": TIME}`,
		`{"job_name": "a", "written": TIME, "step_count": STEP, "step_start_time": 1767225600}`,
		`{"job_name": "a", "segment": "s", "step_count": STEP, "step_start_time": TIME}`,
		`{"job_name": "a", "data_loading_start_time": TIME}`,
		`{"job_name": "a", "data_loading_end_time": TIME}`,
		`{"job_name": "a", "custom_badput_event_type": "STEP", "custom_badput_event_end_time": TIME}`,
		`{"event_type": "save", "step": STEP, "checkpoint_manager_blocking_start_time": TIME}`,
	}
	odd := rapid.SampledFrom([]string{"7", "7.0", "7.5", "07", "7.", "7e0", "-7", "0", "null", `"7"`, "", "1767225600",
		"1767225600.", "1.7672256e9", "17672256000000000000000"})
	steps := rapid.OneOf(rapid.StringMatching(`[1-9][0-9]{0,16}`), odd)
	times := rapid.OneOf(rapid.StringMatching(`1[6-7][0-9]{8}\.[0-9]{1,12}`), odd)
	fits := 0
	rapid.Check(t, func(t *rapid.T) {
		quick, plain := NewDecoder("log"), NewDecoder("log")
		plain.templates.made = firstTemplates
		for number := range uint32(40) {
			numbers := strings.NewReplacer("STEP", steps.Draw(t, "step"), "TIME", times.Draw(t, "time"))
			line := numbers.Replace(rapid.SampledFrom(shapes).Draw(t, "shape"))
			quick.line, plain.line = number, number
			got, want := fmt.Sprint(quick.record([]byte(line))), fmt.Sprint(plain.record([]byte(line)))
			if got != want || !reflect.DeepEqual(quick.sections, plain.sections) {
				t.Fatalf("%s: %s, not %s", line, got, want)
			}
		}
		fits += quick.templates.fits
	})
	if fits < 100 {
		t.Errorf("only %d lines fitted", fits)
	}
}
