package segment

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Unrotated returns a path without what rotation and compression add to it:
// train.log for train.log.2.gz and train.log-20260302.
func Unrotated(path string) string {
	path = strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".zst")
	bare := strings.TrimRight(path, "0123456789.-_")
	suffix := path[len(bare):]
	extension := filepath.Ext(bare)
	if len(suffix) < 2 || extension == "" || !strings.ContainsAny(suffix[:1], ".-") {
		return path
	}
	return bare
}

var streamEnding = regexp.MustCompile(`(?i)([._-](std)?(out|err))?(\.(log|txt|jsonl?|csv|tsv|psv))?$`)

var streamFolders = []string{"out", "err", "stdout", "stderr", "error", "errors", "outputs"}

// gridEngineEnding matches NAME.o551 and NAME.e551, as PBS and Grid Engine call a job's two outputs.
var gridEngineEnding = regexp.MustCompile(`^(.+)\.[oe](\d+(?:[.-]\d+)?)$`)

// Stem is a path without the endings by which stdout, stderr and rotated parts differ.
func Stem(path string) string {
	folder, name := filepath.Split(Unrotated(path))
	if m := gridEngineEnding.FindStringSubmatch(name); m != nil {
		return folder + m[1] + "." + m[2]
	}
	const longestEnding = len(".stdout.jsonl")
	from := max(len(name)-longestEnding, 0)
	name = name[:from+streamEnding.FindStringIndex(name[from:])[0]]
	if name == "stdout" || name == "stderr" {
		name = "output"
	}
	if slices.Contains(streamFolders, filepath.Base(folder)) {
		folder = filepath.Join(folder, "..", "output") + string(filepath.Separator)
	}
	return folder + name
}

// writerMark matches what one run's writers differ by. torchrun keeps each rank's output in attempt_N/RANK.
// A bare number is no mark: the runs of a sweep are numbered too.
var writerMark = regexp.MustCompile(`(?i)(rank|host|worker|node|nid|proc|process|replica|slice)[_-]?\d+|(attempt_\d+/)\d+`)

// Rankless is a path's Stem without the marks that tell one run's ranks or hosts apart.
func Rankless(path string) string {
	stem := Stem(path)
	tail := strings.TrimPrefix(stem, filepath.Dir(filepath.Dir(filepath.Dir(path))))
	return stem[:len(stem)-len(tail)] + writerMark.ReplaceAllString(HideMatrixRanks(tail), "$1$2")
}

// OfRanks reports whether two paths differ only in the rank or host that they name.
func OfRanks(a, b string) bool { return Stem(a) != Stem(b) && Rankless(a) == Rankless(b) }

// rankMark is a part of a path that names a rank.
var rankMark = regexp.MustCompile(`(?i)(?:^|[^a-z])rank[_-]?(\d{1,9})`)

var matrixRank = regexp.MustCompile(`(?i)((?:lora|low)[_-]?r)ank`)

// HideMatrixRanks shortens lora_rank8 to lora_r8. That is a setting of a sweep, and no process.
func HideMatrixRanks(path string) string { return matrixRank.ReplaceAllString(path, "$1") }

// RankInPath returns the global rank that the last parts of a path name.
func RankInPath(path string) (rank int32, found bool) {
	name := filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
	if lower := strings.ToLower(name); !strings.Contains(lower, "rank") || strings.Contains(lower, "local") {
		return 0, false
	}
	marks := rankMark.FindAllStringSubmatch(HideMatrixRanks(name), -1)
	if marks == nil {
		return 0, false
	}
	n, err := strconv.ParseInt(marks[len(marks)-1][1], 10, 32)
	return int32(n), err == nil
}

var trackerFolder = regexp.MustCompile(`^(offline-run|dryrun|run)-\d{8}_\d{6}-.`)

// TrackerRun returns what the files that W&B keeps for one launch share: its folder, or else the path of a .wandb
// file that lies elsewhere. It is empty for any other file.
func TrackerRun(path string) string {
	folder := filepath.Dir(path)
	if filepath.Base(folder) == "files" {
		folder = filepath.Dir(folder)
	}
	switch {
	case trackerFolder.MatchString(filepath.Base(folder)):
		return folder
	case strings.HasSuffix(Unrotated(path), ".wandb"):
		return path
	default:
		return ""
	}
}

// shortestID keeps the small numbers of seeds and ranks from being taken for Slurm's ids.
const shortestID = 3

// IDsInName returns the numbers in a file's name that could be a Slurm id. Only a scheduler's record can bear one out.
func (s *Source) IDsInName() (ids []string) {
	if s.Quality == Metrics || s.Quality == Scheduler { // TensorBoard's names hold a time and a process id
		return nil
	}
	notDigit := func(r rune) bool { return r < '0' || r > '9' }
	for number := range strings.FieldsFuncSeq(filepath.Base(Unrotated(s.Path)), notDigit) {
		if len(number) >= shortestID {
			ids = append(ids, number)
		}
	}
	return ids
}
