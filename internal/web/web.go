// Package web has what the server and the router share as HTTP servers.
package web

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// SameSecret takes the same time whatever it is given.
func SameSecret(a, b string) bool {
	digestA := sha256.Sum256([]byte(a))
	digestB := sha256.Sum256([]byte(b))
	return hmac.Equal(digestA[:], digestB[:])
}

// BearerToken is empty if the request has none.
func BearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// IsLocalName reports whether a Host header is one that no web page can have pointed at loopback.
func IsLocalName(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host == "localhost" || net.ParseIP(host) != nil
}

// Options say how to serve.
type Options struct {
	// CertFile and KeyFile turn TLS on.
	CertFile, KeyFile string
	// Grace is how long the requests under way have at the end.
	Grace time.Duration
	// BeforeCutOff, if set, is called when that time is up.
	BeforeCutOff func()
	Log          *slog.Logger
}

// Serve returns once ctx is done and the requests under way have been answered. It cuts off clients that are slow with their headers.
func Serve(ctx context.Context, server *http.Server, listener net.Listener, options Options) error {
	server.ReadHeaderTimeout = 10 * time.Second
	server.IdleTimeout = 2 * time.Minute
	server.MaxHeaderBytes = 64 << 10
	server.ErrorLog = slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn)
	failed := make(chan error, 1)
	go func() {
		if options.CertFile != "" {
			failed <- server.ServeTLS(listener, options.CertFile, options.KeyFile)
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	options.Log.Info("shutting down")
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), options.Grace)
	defer cancel()
	if server.Shutdown(deadline) != nil {
		options.Log.Warn("cut off the clients that were still connected")
		if options.BeforeCutOff != nil {
			options.BeforeCutOff()
		}
		return server.Close()
	}
	return nil
}

const (
	// VersionHeader is in every answer of chiphours serve, which tells it from a worker.
	VersionHeader = "X-Chiphours-Version"
	// ScraperAgent is the User-Agent of chiphours workers and placement.
	ScraperAgent = "chiphours-scrape"
)
