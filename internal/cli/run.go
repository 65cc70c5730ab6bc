package cli

import (
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"chiphours/internal/supervise"
)

func runCommand() *cobra.Command {
	var options supervise.Options
	var to serverFlags
	var profiles []string
	var supervision supervisionFlags
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a training command, and keep a timestamped log of it for report",
		Long: `Run a training command, and keep a timestamped log of it for report.

The command's output, signals and exit status pass through unchanged. Its start,
its exit and the cause are appended to the log, so a requeued job has one log.
With --server, its events are also sent as they happen. If the log cannot be
written or the server is down, the command runs all the same.

With --hang-after, a job that stops stepping has its stacks taken and is
stopped. With --restarts, a failure that a retry can help is retried. Without
these, run never stops anything.`,
		Example: `  chiphours run --job llama-8b -- torchrun --nproc-per-node 8 train.py
  chiphours report llama-8b.chiphours.log
  chiphours run --hang-after auto --restarts 3 --notify "$SLACK_WEBHOOK" -- torchrun train.py`,
		Args: needsArgs("give the command to run after --"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := refuseSettings(command, options.Log); err != nil {
				return failure{err}
			}
			options.Stdin = command.InOrStdin()
			options.Stdout = command.OutOrStdout()
			options.Stderr = command.ErrOrStderr()
			options.Warn = func(warning string) { warn(command, warning) }
			self, _ := os.Executable() // starting it fails without it
			options.Standby = []string{self, standbyName}
			finish, err := supervision.apply(&options, self, profiles)
			if err != nil {
				return err
			}
			pushing := make(chan func(), 1)
			options.LogChosen = func(log, launch string) { pushing <- startPushing(command, to, profiles, log, launch) }
			exit := supervise.Run(args, options)
			select {
			case stopPushing := <-pushing:
				stopPushing()
			default: // another task pushes
			}
			finish()
			exit.Reraise()
			return exitStatus(exit.OwnStatus())
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&options.Job, "job", "",
		jobUsage+" (default: CHIPHOURS_JOB, Slurm's name for it, or the script's)")
	flags.StringVar(&options.Log, "log", "", "`file` to append to (default: NAME.chiphours.log)")
	supervision.register(command, &options)
	to.register(command)
	flags.StringArrayVar(&profiles, "profile", nil, profileUsage)
	return command
}

const standbyName = "run-standby"

// standbyCommand is started by run, and is no public interface.
func standbyCommand() *cobra.Command {
	return &cobra.Command{
		Use: standbyName, Hidden: true, Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { supervise.Standby() },
	}
}

// pushWait is how long the exit waits for the last events to be sent.
const pushWait = 8 * time.Second

// startPushing follows the log in a process of its own, so that nothing that
// goes wrong there can reach the training. It returns a function that sends the rest.
func startPushing(command *cobra.Command, to serverFlags, profiles []string, log, launch string) (stop func()) {
	if to.server == "" {
		return func() {}
	}
	self, _ := os.Executable() // Start fails without it
	pusher := exec.Command(self, "push", "--follow", "--"+forLaunchFlag+"="+launch)
	for _, label := range to.labels {
		pusher.Args = append(pusher.Args, "--label="+label)
	}
	for _, profile := range profiles {
		pusher.Args = append(pusher.Args, "--profile="+profile)
	}
	pusher.Args = append(pusher.Args, "--", log)
	// Other users can see a process's arguments, and the URL may hold a secret too.
	pusher.Env = append(os.Environ(), "CHIPHOURS_SERVER="+to.server, "CHIPHOURS_WRITE_TOKEN="+to.token)
	pusher.Stderr = command.ErrOrStderr()
	input, err := pusher.StdinPipe()
	if err == nil {
		err = pusher.Start()
	}
	if err != nil {
		warn(command, "nothing will be sent to the server: "+err.Error())
		return func() {}
	}
	return func() {
		_ = input.Close() // it may have exited
		timer := time.AfterFunc(pushWait, func() { _ = pusher.Process.Kill() })
		defer timer.Stop()
		if pusher.Wait() != nil {
			warn(command, "the server may lack some events; "+
				"the next run will send them, or chiphours push on the file "+log)
		}
	}
}
