package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const address = "127.0.0.1:19481"

// proxy is a router that is running.
type proxy struct {
	*exec.Cmd
	add func(backend string)
}

func launch(ready, name string, args ...string) proxy {
	command := exec.Command(name, args...)
	check(command.Start())
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if response, err := client.Get("http://" + address + ready); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return proxy{Cmd: command}
		} else if time.Since(began) > time.Minute {
			check(fmt.Errorf("%s did not start", name))
		}
	}
}

func (p proxy) stop() {
	_, _ = p.Process.Kill(), p.Wait()
	client.CloseIdleConnections()
}

// cpu is the time that all its threads have run for.
func (p proxy) cpu() (total time.Duration) {
	for _, path := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Process.Pid))) {
		var nanoseconds int64
		if text, err := os.ReadFile(path); err == nil {
			must(fmt.Sscan(string(text), &nanoseconds))
		}
		total += time.Duration(nanoseconds)
	}
	return total
}

func write(name, text string) string {
	path := must(filepath.Abs(filepath.Join(os.Args[3], name)))
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func chiphours(backends []string) proxy {
	settings := "backends:\n- " + strings.Join(backends, "\n- ")
	p := launch("/readyz", os.Args[1], "route", "--listen", address, "--config", write("router.yaml", settings), "--access-log", write("access.jsonl", ""))
	p.add = func(backend string) {
		settings += "\n- " + backend
		write("router.yaml", settings)
	}
	return p
}

func vllmRouter(policy string) func([]string) proxy {
	return func(backends []string) proxy {
		host, port, _ := strings.Cut(address, ":")
		p := launch("/health", os.Args[2], append([]string{
			"--host", host, "--port", port, "--prometheus-host", host, "--prometheus-port", "19482", "--log-level", "error", "--policy", policy, "--worker-urls",
		}, backends...)...)
		p.add = func(backend string) {
			response := must(client.Post("http://"+address+"/add_worker?url="+backend, "", nil))
			check(response.Body.Close())
			if response.StatusCode != http.StatusOK {
				check(fmt.Errorf("adding a worker: %s", response.Status))
			}
		}
		return p
	}
}

func nginx(backends []string) proxy {
	servers := strings.ReplaceAll(strings.Join(backends, "; "), "http://", "server ")
	return launch("/health", "nginx", "-e", "stderr", "-p", must(filepath.Abs(os.Args[3])), "-c", write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; user root; pid %s;
events { worker_connections 8192; }
http {
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  access_log %s; client_body_buffer_size 1m; keepalive_requests 1000000;
  upstream replicas { least_conn; %s; keepalive 256; keepalive_requests 1000000; }
  server { listen %s; location / { proxy_pass http://replicas; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; } }
}`, write("nginx.pid", ""), write("nginx.log", ""), servers, address)))
}
