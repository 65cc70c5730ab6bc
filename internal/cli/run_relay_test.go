package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"chiphours/internal/testenv"
)

func TestRunKeepsTheOrderOfJoinedOutputs(t *testing.T) {
	log := filepath.Join(t.TempDir(), "job.log")
	const script = `n=0; while [ $n -lt 500 ]; do n=$((n+1)); echo out $n; echo err $n >&2; done
		(sleep 0.4; echo late >&2) &`
	want, err := exec.Command("sh", "-c", script).CombinedOutput()
	testenv.Must(t, err)
	if got, err := wrapped(t, log, script).CombinedOutput(); err != nil || string(got) != string(want) {
		t.Errorf("got %.80q: %v", got, err)
	}
	requireText(t, read(t, log), "stdout F err 500")
}

// requireEnding kills a command that does not end.
func requireEnding(t *testing.T, command *exec.Cmd, want string) {
	t.Helper()
	defer time.AfterFunc(20*time.Second, func() { _ = command.Process.Kill() }).Stop()
	if _ = command.Wait(); ending(command) != want {
		t.Errorf("%s, want %s", ending(command), want)
	}
}

func TestRunStopsBehindABlockedReader(t *testing.T) {
	const fill = `yes | head -c 70000; sleep 0.1; echo last words; echo ready >&2; `
	for name, c := range map[string]struct{ script, ending, logged string }{
		"while the command runs": {fill + "exec yes", "signal: terminated", "exit status=143"},
		"after its exit":         {fill + "exit 0", "exit status 1", "exit status=0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := filepath.Join(t.TempDir(), "job.log")
			run := startPiped(t, wrapped(t, log, c.script))
			requireNext(t, run.stderr, "ready\n")
			time.Sleep(time.Second)
			testenv.Must(t, run.Process.Signal(syscall.SIGTERM))
			requireEnding(t, run.Cmd, c.ending)
			requireText(t, read(t, log), "stdout F last words", c.logged)
		})
	}
}

func TestAnOutputThatTakesNothingFailsTheCommandAsItWouldAlone(t *testing.T) {
	for path, mode := range map[string]int{"/dev/full": os.O_WRONLY, file(t, ""): os.O_RDONLY} {
		out, err := os.OpenFile(path, mode, 0)
		if err != nil {
			t.Skip(err)
		}
		defer out.Close()
		for _, script := range []string{"echo one || exit 9", "exec yes", "echo one; true"} {
			alone := exec.Command("sh", "-c", script)
			alone.Stdout = out
			_ = alone.Run()
			command := wrapped(t, filepath.Join(t.TempDir(), "job.log"), script)
			command.Stdout = out
			testenv.Must(t, command.Start())
			requireEnding(t, command, ending(alone))
		}
	}
}

func TestRunsLogIsPrivateAndMasked(t *testing.T) {
	log := filepath.Join(t.TempDir(), "job.log")
	token := "hf_" + strings.Repeat("aB", 17)
	command := wrapped(t, log, `echo "with $WANDB_API_KEY and `+token+`"`)
	command.Env = append(command.Env, "WANDB_API_KEY=0123456789abcdef0123", "SLURM_GPUS=h100:3")
	if got, err := command.Output(); err != nil || string(got) != "with 0123456789abcdef0123 and "+token+"\n" {
		t.Errorf("got %q: %v", got, err)
	}
	requireText(t, read(t, log), "stdout F with [hidden] and [hidden]", " accelerators=3 ")
	if info, err := os.Stat(log); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v: %v", info, err)
	}
}

// screen is the user's end of a terminal.
type screen struct {
	*os.File
	t     *testing.T
	shown chan string
}

func startOnTerminal(t *testing.T, command *exec.Cmd) screen {
	t.Helper()
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 30, Cols: 100})
	testenv.Must(t, err)
	t.Cleanup(func() { _ = terminal.Close() })
	shown := make(chan string, 1<<10)
	go func() {
		buffer := make([]byte, 1<<10)
		for {
			n, err := terminal.Read(buffer)
			if err != nil {
				return
			}
			shown <- string(buffer[:n])
		}
	}()
	return screen{terminal, t, shown}
}

// await returns all that is shown until want is.
func (s screen) await(want string) (text string) {
	s.t.Helper()
	for !strings.Contains(text, want) {
		select {
		case more := <-s.shown:
			text += more
		case <-time.After(20 * time.Second):
			s.t.Fatalf("the terminal shows %q, and not %q", text, want)
		}
	}
	return text
}

func TestATerminalStaysATerminal(t *testing.T) {
	log := filepath.Join(t.TempDir(), "job.log")
	command := wrapped(t, log, `trap 'stty size <&2' WINCH; trap 'echo interrupted; exit 5' INT
		test -t 0 && test -t 1 && test -t 2 && printf '\r1/2\r2/2\n'; stty size <&2
		read word; echo "got $word"; while :; do sleep 0.01; done`)
	terminal := startOnTerminal(t, command)
	if got := terminal.await("30 100\r\n"); got != "\r1/2\r2/2\r\n30 100\r\n" {
		t.Errorf("the terminal shows %q", got)
	}
	fmt.Fprintln(terminal, "typed")
	terminal.await("got typed")
	testenv.Must(t, pty.Setsize(terminal.File, &pty.Winsize{Rows: 40, Cols: 132}))
	terminal.await("40 132")
	fmt.Fprint(terminal, "\x03")
	terminal.await("interrupted")
	requireEnding(t, command, "exit status 5")
	requireText(t, read(t, log), "stdout F 2/2", "stdout F interrupted")
}

func TestCtrlZSuspendsRunAndItsCommand(t *testing.T) {
	run := wrapped(t, filepath.Join(t.TempDir(), "job.log"), `echo $$ > "$PID_FILE"; echo ready; read word; echo "got $word"; exit 5`)
	// Until the command has stopped too, it can take the first byte that is typed.
	const script = `set -m; "$@"; status=$?
		until ps -o stat= -p "$(cat "$PID_FILE")" | grep -q T; do sleep 0.01; done
		echo "stopped $status"; read word; echo "shell got $word"; fg; echo "ended $?"`
	shell := exec.Command("bash", append([]string{"-c", script, "bash"}, run.Args...)...)
	shell.Env = slices.Concat(run.Env, []string{"PID_FILE=" + filepath.Join(t.TempDir(), "pid")})
	terminal := startOnTerminal(t, shell)
	terminal.await("ready")
	fmt.Fprint(terminal, "\x1a")
	terminal.await(fmt.Sprint("stopped ", 128+int(syscall.SIGTSTP)))
	fmt.Fprintln(terminal, "one")
	terminal.await("shell got one")
	fmt.Fprintln(terminal, "two")
	requireText(t, terminal.await("ended 5"), "got two")
	requireEnding(t, shell, "exit status 0")
}
