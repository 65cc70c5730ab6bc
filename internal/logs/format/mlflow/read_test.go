package mlflow_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chiphours/internal/event"
	"chiphours/internal/logs/format"
	"chiphours/internal/logs/format/formattest"
	"chiphours/internal/logs/format/mlflow"
)

const origin = event.Time(1770000000e9)

func read(t *testing.T, f format.Format, path string) (format.Result, error) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := formattest.Text(filepath.Base(path), string(content), format.Settings{})
	text.Path = path
	if f.Bid(text) != format.Sure {
		t.Fatalf("no bid for %s", path)
	}
	return formattest.Read(f, text)
}

func write(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

const wantRun = "start@0 1@10 2@20 eval@20 /eval@26 3@36 end:error@40"

func TestARunsFolder(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{
		"meta.yaml":            "end_time: 1770000040000\nstart_time: 1770000000000\nstatus: 4\n",
		"tags/mlflow.runName":  "brisk",
		"metrics/train/loss":   "1770000010000 2.5 1\n1770000020000 nan 2 set digest\n1770000036000 1.5 3\n17700",
		"metrics/grad_norm":    "1770000010002 0.5 1\n",
		"metrics/val_loss":     "1770000026000 3 2\n",
		"metrics/system/power": "1770000001000 300 0\n1770000002000 300 1\n",
	})
	result, err := read(t, mlflow.Folder, filepath.Join(folder, "meta.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	s := result.Segments[0]
	if got := formattest.Outline(s, origin); got != wantRun || s.NameHint != "brisk" {
		t.Errorf("%s: %s", s.NameHint, got)
	}
	if got := formattest.Values(s, event.Loss) + ", " + formattest.Values(s, event.GradNorm); got != "1=2.5 2=NaN 3=1.5, 1=0.5" {
		t.Errorf("series: %s", got)
	}
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "metrics/train/loss:4") {
		t.Errorf("warnings: %q", result.Warnings)
	}

	if result.Beside.Changed() {
		t.Error("nothing has changed yet")
	}
	write(t, folder, map[string]string{"metrics/val_loss": "1770000026000 3 2\n1770000039000 2 3\n"})
	if !result.Beside.Changed() {
		t.Error("a metric's growth went unseen")
	}
}

func TestAMetricsFileAlone(t *testing.T) {
	folder := t.TempDir()
	const noSteps = "1770000010000 2 0\n1770000020000 1 0\n"
	write(t, folder, map[string]string{"metrics/loss": noSteps, "metrics/val/loss": noSteps})
	result, err := read(t, mlflow.Metric, filepath.Join(folder, "metrics/loss"))
	if err != nil || formattest.Outline(result.Segments[0], origin) != "1@10 2@20 heartbeat@20" {
		t.Errorf("got %v, %v", result, err)
	}
	if _, err = read(t, mlflow.Metric, filepath.Join(folder, "metrics/val/loss")); err == nil {
		t.Error("an evaluation was taken for training")
	}
}

func database(t *testing.T, statements string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a b?.db")
	db, err := sql.Open("sqlite", "file:"+strings.ReplaceAll(path, "?", "%3F"))
	if err != nil {
		t.Fatal(err)
	}

	_, err = db.Exec(statements)
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestADatabase(t *testing.T) {
	result, err := read(t, mlflow.Database, database(t, `
		CREATE TABLE runs (run_uuid, name, status, start_time, end_time, lifecycle_stage);
		CREATE TABLE metrics (run_uuid, key, value, timestamp, step, is_nan);
		INSERT INTO runs VALUES ('a', 'brisk', 'FAILED', 1770000000000, 1770000040000, 'active'),
			('b', NULL, 'RUNNING', 1770000001000, NULL, 'active'), ('c', '', 'FINISHED', 1770000002000, NULL, 'deleted');
		INSERT INTO metrics VALUES ('a', 'loss', 1.7976931348623157e308, 1770000036000, 3, 0),
			('a', 'loss', 2.5, 1770000010000, 1, 0), ('a', 'loss', 0, 1770000020000, 2, 1),
			('a', 'val_loss', 3, 1770000026000, 2, 0), ('b', 'accuracy', 1, 1770000005000, 0, 0)`))
	if err != nil || len(result.Segments) != 2 {
		t.Fatalf("got %v, %v", result, err)
	}
	s := result.Segments[0]
	if got := formattest.Outline(s, origin) + ", " + formattest.Values(s, event.Loss); got != wantRun+", 1=2.5 2=NaN 3=+Inf" {
		t.Errorf("got %s", got)
	}
	if got := result.Segments[1].Warnings; len(got) != 1 || !strings.Contains(got[0], "b: the run logged no training loss") {
		t.Errorf("warnings of the second run: %q", got)
	}
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "1 deleted run") {
		t.Errorf("warnings: %q", result.Warnings)
	}
}

func TestAnotherProgramsDatabaseIsLeftAsItIs(t *testing.T) {
	path := database(t, `PRAGMA journal_mode = WAL; CREATE TABLE runs (id); CREATE TABLE metrics (id)`)
	_, err := read(t, mlflow.Database, path)
	if _, harmless := errors.AsType[format.NotALogError](err); !harmless {
		t.Errorf("got %v", err)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("its folder now has %v", files)
	}
}

func TestADatabaseThatIsCutShortIsNotPassedOverInSilence(t *testing.T) {
	path := database(t, "CREATE TABLE runs (run_uuid); CREATE TABLE metrics (run_uuid)")
	if err := os.Truncate(path, 5000); err != nil {
		t.Fatal(err)
	}
	result, err := read(t, mlflow.Database, path)
	if err != nil || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "damaged or cut short") {
		t.Errorf("got %q, %v", result.Warnings, err)
	}
}

func TestADamagedRunIsLeftOutWithAWarning(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, map[string]string{"meta.yaml": "start_time: 1770000000000\nrun_name: 'cut"})
	result, err := read(t, mlflow.Folder, filepath.Join(folder, "meta.yaml"))
	if err != nil || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "its MLflow run is left out") {
		t.Error(result.Warnings, err)
	}
}
