// Command route measures chiphours route beside sglang-router, vllm-router and nginx, over real sockets and on
// simulated replicas, and prints tables for docs/performance.md. It shares the machine with them.
//
// Usage: route CHIPHOURS_BINARY PEERS_BIN_FOLDER WORK_FOLDER PART...
//
// The parts are cpu, tails and caches, or one workload of caches: shared-prompts, chat or agents.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"chiphours/bench/must"
	"chiphours/internal/stats"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}

// ask returns the time to the first line of the answer. It asks for a stream if tokens is set.
func (p proxy) ask(id, size, tokens int) time.Duration {
	prompt := strings.Repeat(fmt.Sprintf("%07d ", id*7919%1e7), size/8)
	body := fmt.Sprintf(`{"model":"m","stream":%t,"messages":[{"role":"user","content":%q}]}`, tokens > 0, prompt)
	request := must.Get(http.NewRequest(http.MethodPost, "http://"+p.address+"/v1/chat/completions", strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Tokens", strconv.Itoa(tokens))
	began := time.Now()
	response := must.Get(client.Do(request))
	defer response.Body.Close()
	reader := bufio.NewReader(response.Body)
	must.Get(reader.Peek(1))
	took := time.Since(began)
	if rest := must.Get(io.Copy(io.Discard, reader)); response.StatusCode != http.StatusOK || rest < int64(tokens*len(chunk)) {
		log.Panicf("a request got %s, and %d bytes", response.Status, rest)
	}
	return took
}

const (
	load      = 0.8
	meanBytes = 2000
	phase     = 20 * time.Second
)

// offer sends Poisson arrivals for a phase, at a load of so many replicas' capacity. Every router gets the same.
func (p proxy) offer(replicas float64, length time.Duration) (p99 time.Duration) {
	random := rand.New(rand.NewPCG(uint64(length), 1))
	next := time.Now()
	var ttfts []time.Duration
	var mutex sync.Mutex
	var all sync.WaitGroup
	for end := next.Add(length); next.Before(end); next = next.Add(time.Duration(random.ExpFloat64() * float64(meanBytes*prefillPerByte) / load / replicas)) {
		id := random.IntN(1e7)
		size := int(meanBytes*math.Exp(0.8*random.NormFloat64()-0.32)) + 8
		tokens := 1 + int(30*random.ExpFloat64())
		time.Sleep(time.Until(next))
		all.Go(func() {
			ttft := p.ask(id, size, tokens)
			mutex.Lock()
			defer mutex.Unlock()
			ttfts = append(ttfts, ttft)
		})
	}
	all.Wait()
	return stats.Percentile(ttfts, 99)
}

func withSlowReplica(start func([]string) proxy) time.Duration {
	p := start(startBackends(3, 1, 1, 1, 1, 1))
	defer p.stop()
	return p.offer(5+1.0/3, phase)
}

// onScaleOut adds two replicas to four, and the load for them with it.
func onScaleOut(start func([]string) proxy) time.Duration {
	backends := startBackends(1, 1, 1, 1, 1, 1)
	p := start(backends[:4])
	defer p.stop()
	var before sync.WaitGroup
	defer before.Wait()
	before.Go(func() { p.offer(4, phase/4) })
	// Each router is told a little early, as it takes a moment to see them.
	time.Sleep(phase/4 - time.Second)
	p.add(backends[4])
	p.add(backends[5])
	time.Sleep(time.Second)
	return p.offer(6, phase/2)
}

// cost is the router's CPU for each of so many requests from each client, or for each chunk if they stream.
func (p proxy) cost(round, clients, requests, tokens int) time.Duration {
	before := p.cpu()
	var all sync.WaitGroup
	for c := range clients {
		all.Go(func() {
			time.Sleep(time.Duration(c) * tokenEvery / time.Duration(clients))
			for i := range requests {
				p.ask((round*clients+c)*requests+i, meanBytes, tokens)
			}
		})
	}
	all.Wait()
	return (p.cpu() - before) / time.Duration(clients*requests*max(tokens, 1))
}

func main() {
	parts := map[string]func(){"cpu": compareCPU, "tails": compareTails, "caches": func() { compareCaches(heldOut...) }}
	for _, w := range heldOut {
		parts[w.name] = func() { compareCaches(w) }
	}
	for _, name := range os.Args[4:] {
		if parts[name] == nil {
			log.Fatalf("there is no part named %q", name)
		}
		parts[name]()
	}
}

// compareCPU has the routers take turns, since a machine's speed drifts by more than they differ.
func compareCPU() {
	const rounds = 9
	routers := []struct {
		name string
		proxy
		request, chunk []time.Duration
	}{
		{name: "chiphours", proxy: chiphours(startBackends(0, 0))},
		{name: "vllm-router, round_robin", proxy: vllmRouter("round_robin")(startBackends(0, 0))},
		{name: "vllm-router, cache_aware", proxy: vllmRouter("cache_aware")(startBackends(0, 0))},
		{name: "nginx", proxy: nginx(startBackends(0, 0))},
	}
	for round := range rounds {
		for i := range routers {
			r := &routers[i]
			r.request = append(r.request, r.cost(2*round, 32, 200, 0))
			r.chunk = append(r.chunk, r.cost(2*round+1, 200, 1, 100))
		}
	}
	fmt.Println("| Router | CPU for a request | CPU for a chunk |\n|---|---|---|")
	for _, r := range routers {
		r.stop()
		fmt.Printf("| %s | %s | %s |\n", r.name, stats.Median(r.request), stats.Median(r.chunk))
	}
}

func compareTails() {
	fmt.Println("\n| Router | p99 TTFT, one slow replica | p99 TTFT, on scale-out |\n|---|---|---|")
	row := func(name string, start func([]string) proxy) {
		fmt.Printf("| %s | %d ms | %d ms |\n", name, withSlowReplica(start).Milliseconds(), onScaleOut(start).Milliseconds())
	}
	row("chiphours", chiphours)
	// Its other policies need sessions, and without them send everything to one replica.
	for _, policy := range []string{"cache_aware", "power_of_two", "round_robin", "random"} {
		row("vllm-router, "+policy, vllmRouter(policy))
	}
}
