package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"chiphours/internal/wrap"
)

func runCommand() *cobra.Command {
	var options wrap.Options
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a training command, and keep a timestamped log of it for report",
		Long: `Run a training command, and keep a timestamped log of it for report.

The command's output, signals and exit status pass through unchanged. Its start,
its exit and the cause are appended to the log, so a requeued job has one log.
If the log cannot be written, the command runs all the same.`,
		Example: `  chiphours run --job llama-8b -- torchrun --nproc-per-node 8 train.py
  chiphours report llama-8b.chiphours.log`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the command to run after --")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			options.Stdin, options.Stdout, options.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
			options.Warn = func(warning string) { warn(command, warning) }
			exit := wrap.Run(args, options)
			exit.Reraise()
			return exitStatus(exit.Status)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&options.Job, "job", "", "the job's `name` (default: Slurm's name for it, or the script's)")
	flags.StringVar(&options.Log, "log", "", "`file` to append to (default: NAME.chiphours.log)")
	return command
}
