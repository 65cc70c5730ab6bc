package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chiphours/internal/textio"
	"chiphours/internal/web"
)

// listenFlags are the flags of every command that listens.
type listenFlags struct {
	web.Options
	address, logFormat string
	unauthenticated    bool
}

func (f *listenFlags) register(command *cobra.Command, address string) {
	flags := command.Flags()
	flags.StringVar(&f.address, "listen", address, "`address` to listen on")
	flags.BoolVar(&f.unauthenticated, "allow-unauthenticated", false, "listen beyond loopback with no token or key")
	flags.StringVar(&f.CertFile, "tls-cert", "", "`file` of the TLS certificate chain")
	flags.StringVar(&f.KeyFile, "tls-key", "", "`file` of the TLS private key")
	f.logFormat = "text"
	addChoice(command, &f.logFormat, "log-format", []string{"text", "json"}, "`format` of the log")
}

// parse also sets every flag of the command from the environment. It reports whether the address needs secrets.
func (f *listenFlags) parse(command *cobra.Command) (exposed bool, err error) {
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if err := fromEnvironment(command.Flags(), names...); err != nil {
		return false, err
	}
	options := &slog.HandlerOptions{ReplaceAttr: withoutURLSecrets}
	f.Log = slog.New(slog.NewTextHandler(command.ErrOrStderr(), options))
	if f.logFormat == "json" {
		f.Log = slog.New(slog.NewJSONHandler(command.ErrOrStderr(), options))
	}
	host, _, err := net.SplitHostPort(f.address)
	if err != nil {
		return false, fmt.Errorf("--listen: %w", err)
	} else if (f.CertFile == "") != (f.KeyFile == "") {
		return false, errors.New("give --tls-cert and --tls-key together")
	}
	return !f.unauthenticated && host != "localhost" && !net.ParseIP(host).IsLoopback(), nil
}

func withoutURLSecrets(_ []string, attribute slog.Attr) slog.Attr {
	switch value := attribute.Value.Any().(type) {
	case string:
		return slog.String(attribute.Key, textio.WithoutURLSecrets(value))
	case error:
		return slog.String(attribute.Key, textio.WithoutURLSecrets(value.Error()))
	default:
		return attribute
	}
}

func (f *listenFlags) listen() (net.Listener, error) {
	scheme := "http://"
	if f.CertFile != "" {
		if _, err := tls.LoadX509KeyPair(f.CertFile, f.KeyFile); err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		scheme = "https://"
	}
	listener, err := net.Listen("tcp", f.address)
	if err == nil {
		f.Log.Info("listening", "url", scheme+listener.Addr().String())
	}
	return listener, err
}

// untilStopped ends at the first interrupt. A second one ends the process.
func untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
