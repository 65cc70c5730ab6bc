package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"chiphours/bench/must"
)

const host = "127.0.0.1"

// lastPort starts under the ports that the system hands out.
var lastPort = 19480

func newPort() string {
	lastPort++
	return strconv.Itoa(lastPort)
}

// proxy is a router that is running.
type proxy struct {
	*exec.Cmd
	address string
	add     func(backend string)
}

func launch(address, ready, name string, args ...string) proxy {
	command := exec.Command(name, args...)
	must.Succeed(command.Start())
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if response, err := client.Get("http://" + address + ready); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return proxy{Cmd: command, address: address}
		} else if time.Since(began) > time.Minute {
			must.Succeed(fmt.Errorf("%s did not start", name))
		}
	}
}

func (p proxy) stop() {
	_ = p.Process.Kill()
	_ = p.Wait()
	client.CloseIdleConnections()
}

// cpu is the time that all its threads have run for.
func (p proxy) cpu() (total time.Duration) {
	for _, path := range must.Get(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Process.Pid))) {
		var nanoseconds int64
		if text, err := os.ReadFile(path); err == nil {
			must.Get(fmt.Sscan(string(text), &nanoseconds))
		}
		total += time.Duration(nanoseconds)
	}
	return total
}

func write(name, text string) string {
	path := must.Get(filepath.Abs(filepath.Join(os.Args[3], name)))
	must.Succeed(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func chiphours(backends []string) proxy {
	settings := "backends:\n- " + strings.Join(backends, "\n- ")
	port := newPort()
	address := host + ":" + port
	p := launch(address, "/readyz", os.Args[1], "route", "--listen", address,
		"--config", write(port+".yaml", settings), "--access-log", write(port+".jsonl", ""))
	p.add = func(backend string) {
		settings += "\n- " + backend
		write(port+".yaml", settings)
	}
	return p
}

// peer starts a router of SGLang's lineage. Left to themselves, these listen on every address.
func peer(ready, policy string, backends []string, name string, command ...string) proxy {
	port := newPort()
	return launch(host+":"+port, ready, filepath.Join(os.Args[2], name), slices.Concat(command, []string{
		"--host", host, "--port", port, "--prometheus-host", host, "--prometheus-port", newPort(),
		"--log-level", "error", "--policy", policy, "--worker-urls",
	}, backends)...)
}

func sglangRouter(backends []string) proxy {
	return peer("/readiness", "cache_aware", backends, "sglang-router", "launch")
}

func vllmRouter(policy string) func([]string) proxy {
	return func(backends []string) proxy {
		p := peer("/health", policy, backends, "vllm-router")
		p.add = func(backend string) {
			response := must.Get(client.Post("http://"+p.address+"/add_worker?url="+backend, "", nil))
			must.Succeed(response.Body.Close())
			if response.StatusCode != http.StatusOK {
				must.Succeed(fmt.Errorf("adding a worker: %s", response.Status))
			}
		}
		return p
	}
}

func nginx(backends []string) proxy {
	servers := strings.ReplaceAll(strings.Join(backends, "; "), "http://", "server ")
	address := host + ":" + newPort()
	return launch(address, "/health", "nginx", "-e", "stderr", "-p", must.Get(filepath.Abs(os.Args[3])), "-c", write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; user root; pid %s;
events { worker_connections 8192; }
http {
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  access_log %s; client_body_buffer_size 1m; keepalive_requests 1000000;
  upstream replicas { least_conn; %s; keepalive 256; keepalive_requests 1000000; }
  server { listen %s; location / { proxy_pass http://replicas; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; } }
}`, write("nginx.pid", ""), write("nginx.log", ""), servers, address)))
}
