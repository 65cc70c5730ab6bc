// Command collect measures `chiphours collect kubernetes` between a simulated API server, over HTTP/2 and TLS, and a
// real chiphours server. It prints a table for docs/performance.md.
//
// Usage: collect CHIPHOURS_BINARY WORK_FOLDER [MINUTES]
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"chiphours/bench/must"
)

const settings = `{"apiVersion": "v1", "kind": "Config", "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
"clusters": [{"name": "c", "cluster": {"server": %q, "insecure-skip-tls-verify": true}}]}`

func main() {
	binary := os.Args[1]
	folder := filepath.Join(os.Args[2], "collect")
	minutes := 10
	if len(os.Args) > 3 {
		minutes = must.Get(strconv.Atoi(os.Args[3]))
	}
	must.Succeed(os.RemoveAll(folder))
	must.Succeed(os.MkdirAll(folder, 0o700))

	server := exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(folder, "store"))
	output := bufio.NewReader(must.Get(server.StderrPipe()))
	must.Succeed(server.Start())
	defer stop(server)
	_, url, _ := strings.Cut(strings.TrimSpace(must.Get(output.ReadString('\n'))), "url=")
	go io.Copy(os.Stderr, output) //nolint:errcheck // it ends with the server

	simulated := &cluster{started: time.Now().UTC().Truncate(time.Second)}
	api := httptest.NewUnstartedServer(simulated.handler())
	api.EnableHTTP2 = true
	api.StartTLS()
	kubeconfig := filepath.Join(folder, "kubeconfig")
	must.Succeed(os.WriteFile(kubeconfig, fmt.Appendf(nil, settings, api.URL), 0o600))
	collector := exec.Command(binary, "collect", "kubernetes", "--kubeconfig", kubeconfig, "--server", url)
	collector.Stderr = os.Stderr
	must.Succeed(collector.Start())

	fmt.Println("| Minute | Lines a second | Share of a core | Peak memory |\n|---|---|---|---|")
	process := must.Get(procfs.NewProc(collector.Process.Pid))
	var cpu float64
	for minute := 1; minute <= minutes; minute++ {
		time.Sleep(time.Minute)
		used := must.Get(process.Stat()).CPUTime()
		fmt.Printf("| %d | %d | %.2f | %d MiB |\n", minute, simulated.lines.Swap(0)/60, (used-cpu)/60, must.Get(process.NewStatus()).VmHWM>>20)
		cpu = used
	}
	printed := int(time.Since(simulated.started).Seconds())
	stop(collector)
	checkSteps(url, printed)
}

func stop(command *exec.Cmd) {
	must.Succeed(command.Process.Signal(syscall.SIGTERM))
	must.Succeed(command.Wait())
}

// checkSteps makes sure that the work was done.
func checkSteps(url string, printed int) {
	const underWay = 10
	for job := range loggingPods / podsOfAJob {
		var ledger struct {
			Steps int `json:"productive_steps"`
		}
		response := must.Get(http.Get(fmt.Sprintf("%s/api/v1/jobs/train-%d", url, job)))
		must.Succeed(json.NewDecoder(response.Body).Decode(&ledger))
		must.Succeed(response.Body.Close())
		if ledger.Steps < printed-underWay || ledger.Steps > printed+underWay {
			fmt.Printf("**train-%d has %d steps of %d.**\n", job, ledger.Steps, printed)
		}
	}
}
