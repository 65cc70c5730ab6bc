package sacct_test

import (
	"slices"
	"strings"
	"testing"

	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/sacct"
)

func TestDurationsAsASpreadsheetSavesThem(t *testing.T) {
	const (
		header = "JobID;State;Start;End;AllocTRES;Suspended\n"
		row    = "7;COMPLETED;2026-02-03T10:00:00;2026-02-13T10:00:00;gres/gpu=2;"
		unread = "0s"
	)
	for cell, want := range map[string]string{
		"1-02:03:04": "26h3m4s", "1 days 02:03:04": "26h3m4s", "1 day, 2:03:04": "26h3m4s", "126:03:04": "126h3m4s",
		"2:03:04": "2h3m4s", "12:03:04 AM": "3m4s", "12:03:04 PM": "12h3m4s", "02:03:04 PM": "14h3m4s",
		"3723": "1h2m3s", "3723.0": "1h2m3s", "3,723": "1h2m3s",
		"10:30": unread, "2:03": unread, "0.125": unread, "0,0430903": unread, "########": unread,
	} {
		text := header + row + cell + "\n"
		if got := describeRecords(t, text); got != "[7] 2×0.000 "+want+" ended" {
			t.Errorf("%s gives %s, want %s", cell, got, want)
		}
		warns := slices.ContainsFunc(readAll(t, text).Warnings, func(warning string) bool {
			return strings.HasPrefix(warning, "sacct.txt:2: a duration is not")
		})
		if warns != (want == unread) {
			t.Errorf("%s: warned is %v", cell, warns)
		}
	}
}

func TestAnElapsedTimeThatLostItsSecondsIsNoSuspension(t *testing.T) {
	const text = "JobID,State,Start,End,Elapsed\n7,COMPLETED,2026-02-03T10:00:00,2026-02-03T20:30:00,10:30\n"
	if got := describeRecords(t, text); got != "[7] 0×0.000 0s ended" {
		t.Error(got)
	}
}

func TestWhatASpreadsheetRoundedIsRefused(t *testing.T) {
	for row, want := range map[string]string{
		"12001002_4,1.2E+07,1770112800,1770116400": "a spreadsheet has rounded the job id to 1.2E+07",
		"7,7,1.77011E+09,1.77012E+09":              "keep the file out of spreadsheets",
		"7,7,46056.41666,46056.45833":              "keep the file out of spreadsheets",
	} {
		result, err := sacct.Read(formattest.Text("sacct.csv", "JobID,JobIDRaw,Start,End\n"+row+"\n", format.Settings{}))
		said := strings.Join(result.Warnings, "\n")
		if err != nil {
			said = err.Error()
		}
		if len(result.Segments) > 0 || !strings.Contains(said, want) {
			t.Errorf("%s gives %d records and %q", row, len(result.Segments), said)
		}
	}
}
