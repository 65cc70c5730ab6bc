package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the binary must not depend on the machine's zone files

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chiphours/internal/query"
	"chiphours/internal/stamp"
)

// durationFlag accepts what query.Duration does.
type durationFlag struct{ value *time.Duration }

func (f durationFlag) Set(text string) (err error) {
	*f.value, err = query.Duration(text)
	return err
}

func (f durationFlag) String() string {
	if *f.value == 0 {
		return "0"
	}
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if *f.value%unit.length == 0 && *f.value > time.Minute {
			return fmt.Sprint(int64(*f.value/unit.length), unit.name)
		}
	}
	return fmt.Sprintf("%gs", f.value.Seconds())
}

func (durationFlag) Type() string { return "duration" }

// sizeFlag accepts bytes, or a size such as 32MiB.
type sizeFlag struct{ bytes *int64 }

func (f sizeFlag) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	*f.bytes = int64(n)
	if err != nil || n == 0 || n > 1<<40 {
		return errors.New("want a size such as 32MiB")
	}
	return nil
}

func (f sizeFlag) String() string {
	return strings.ReplaceAll(humanize.IBytes(uint64(*f.bytes)), " ", "")
}
func (sizeFlag) Type() string { return "size" }

// zoneFlag accepts a name from the IANA database or an offset.
type zoneFlag struct{ zone **time.Location }

func (f zoneFlag) Set(text string) (err error) {
	*f.zone, err = query.Zone(text)
	return err
}

func (f zoneFlag) String() string {
	if *f.zone == nil {
		return ""
	}
	return (*f.zone).String()
}

func (zoneFlag) Type() string { return "zone" }

func addDateOrder(command *cobra.Command, order *stamp.Order) {
	choices := []string{string(stamp.DayFirst), string(stamp.MonthFirst)}
	addChoice(command, (*string)(order), "date-order", choices, "`order` of dates such as 01/02/2026")
}

func addTimezone(command *cobra.Command, zone **time.Location) {
	command.Flags().Var(zoneFlag{zone}, "timezone", "zone of the timestamps that have none, such as Europe/Zurich or +02:00")
}

// choiceFlag accepts one of some words.
type choiceFlag struct {
	value   *string
	choices []string
}

func (f choiceFlag) Set(text string) error {
	*f.value = text
	if !slices.Contains(f.choices, text) {
		return fmt.Errorf("want one of %s", strings.Join(f.choices, ", "))
	}
	return nil
}

func (f choiceFlag) String() string { return *f.value }
func (choiceFlag) Type() string     { return "string" }

// addChoice also offers the words to shell completion.
func addChoice(command *cobra.Command, value *string, name string, choices []string, usage string) {
	command.Flags().Var(choiceFlag{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// fromEnvironment sets each of the named flags that was not given from CHIPHOURS_NAME.
func fromEnvironment(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		variable := "CHIPHOURS_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flags.Changed(name) {
			if err := flags.Set(name, value); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}

type priceFlag struct{ value *float64 }

func (f priceFlag) Set(text string) (err error) {
	if *f.value, err = strconv.ParseFloat(text, 64); err != nil || !(*f.value >= 0 && *f.value <= 1e12) {
		return errors.New("want a plain number such as 2.50, under 10^12")
	}
	return nil
}

func (f priceFlag) String() string { return strconv.FormatFloat(*f.value, 'g', -1, 64) }
func (priceFlag) Type() string     { return "price" }

type peakFlag struct{ value *float64 }

func (f peakFlag) Set(text string) (err error) {
	if *f.value, err = strconv.ParseFloat(text, 64); err != nil || !(*f.value > 0 && *f.value <= 1e6) {
		return errors.New("want one accelerator's TFLOP/s, such as 989, up to 10^6")
	}
	return nil
}

func (f peakFlag) String() string { return strconv.FormatFloat(*f.value, 'g', -1, 64) }
func (peakFlag) Type() string     { return "number" }
