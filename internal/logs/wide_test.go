package logs_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHeaderPastTheLimitIsNamed(t *testing.T) {
	table := "step,timestamp,loss" + strings.Repeat(",a", 100_000) + "\n1,1773478800,2\n"
	problem := readFiles(t, map[string]string{"wide.csv": table}).Files[0].Problem
	if !strings.Contains(fmt.Sprint(problem), "line 1 has over 100000 cells") {
		t.Error(problem)
	}
}
