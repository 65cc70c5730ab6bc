# With the same flags, the build, the tests and the linter compile each package only once.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath -buildvcs=false
# The compiler and the tests spend a third of their time collecting garbage by default.
build test-go: export GOGC := 400
GO_BUILD := go build -ldflags='-s -w'
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
DIST := dist

# Tools are installed under .cache on first use.
GOLANGCI_LINT := .cache/golangci-lint-2.12.2/golangci-lint
# Its cache keeps findings with their paths, so each checkout needs its own.
export GOLANGCI_LINT_CACHE ?= $(abspath .cache/golangci-lint-cache)
# The property tests draw the same cases each time. RAPID_SEED=0 draws fresh ones.
export RAPID_SEED ?= 1
DEV_ENV := .cache/dev-env
FRAMEWORKS_ENV := .cache/frameworks-env
LOOPBACK_ONLY := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' -

.PHONY: build dist test test-go test-python test-race fuzz test-integration test-frameworks lint lint-python bench bench-route bench-chaos golden screenshot

build:
	$(GO_BUILD) -o chiphours ./cmd/chiphours

dist: $(DEV_ENV)/ready
	mkdir -p $(DIST)
	rm -f $(DIST)/chiphours-*
	for platform in $(PLATFORMS); do \
	  export GOOS=$${platform%-*} GOARCH=$${platform#*-}; \
	  $(GO_BUILD) -o $(DIST)/chiphours-$$platform ./cmd/chiphours || exit; \
	  $(DEV_ENV)/bin/python -m pip wheel --quiet --wheel-dir $(DIST) . || exit; \
	done
	cd $(DIST) && $$(command -v sha256sum || echo shasum -a 256) chiphours-* > SHA256SUMS

# The Python tests mostly wait, so they run beside Go's.
test: build
	$(MAKE) --no-print-directory --jobs=2 test-go test-python

# `make lint` runs vet's checks. Many tests wait for a server or a signal, so more run at once than there are cores.
test-go:
	go test -vet=off -parallel 6 ./...

test-python: build lint-python
	$(DEV_ENV)/bin/pytest --quiet -m "not install"

test-race:
	CGO_ENABLED=1 go test -race -timeout 60m -tags integration ./...

# By default Go shrinks each new input for up to a minute, during which it tries no other.
FUZZ_TIME ?= 1m
fuzz:
	grep -rHo --include='*_test.go' '^func Fuzz$(FUZZ)[A-Za-z]*' internal | while IFS=': ' read -r file _ name; do \
	  go test -vet=off ./$${file%/*} -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 5x || exit; \
	done

# Needs PostgreSQL, Prometheus and Chromium, and starts each itself.
test-integration: $(DEV_ENV)/ready .cache/notebook-env/ready
	go test -vet=off -count=1 -tags integration -run Integration ./internal/server/store ./internal/cli
	$(DEV_ENV)/bin/pytest --quiet -m install

# Runs the real frameworks on the CPU, with no network but loopback. UPDATE=1 keeps their logs as fixtures.
test-frameworks: build $(DEV_ENV)/ready $(FRAMEWORKS_ENV)/ready .cache/model/model.safetensors .cache/llama/bin/llama-server \
  .cache/llama/30-layers.gguf .cache/llama/2-layers.gguf .cache/kubernetes/bin/kubectl
	$(LOOPBACK_ONLY) $(FRAMEWORKS_ENV)/bin/python -m pytest python/tests/frameworks $(PYTEST_FLAGS)

lint: $(GOLANGCI_LINT) lint-python
	$(GOLANGCI_LINT) run

lint-python: $(DEV_ENV)/ready
	$(DEV_ENV)/bin/ruff check
	$(DEV_ENV)/bin/ruff format --check
	$(DEV_ENV)/bin/mypy
	$(DEV_ENV)/bin/mypy examples/flaky-job/train.py

bench: bench-route build .cache/duckdb-env/ready $(DEV_ENV)/ready $(FRAMEWORKS_ENV)/ready
	$(DEV_ENV)/bin/python -B bench/run.py ./chiphours .cache/bench
	$(DEV_ENV)/bin/python -B bench/inferred.py ./chiphours .cache/bench
	$(DEV_ENV)/bin/python -B bench/failures.py ./chiphours .cache/bench
	$(DEV_ENV)/bin/python -B bench/piles.py ./chiphours .cache/bench
	PYTHONPATH=python $(DEV_ENV)/bin/python bench/recorder.py
	$(DEV_ENV)/bin/python -B bench/readings.py ./chiphours .cache/bench
	.cache/duckdb-env/bin/python -B bench/fleet.py ./chiphours .cache/bench
	$(DEV_ENV)/bin/python -B bench/ranks.py ./chiphours .cache/bench
	PYTHONPATH=python $(LOOPBACK_ONLY) $(FRAMEWORKS_ENV)/bin/python -B bench/work.py
	$(DEV_ENV)/bin/python -B bench/relay.py ./chiphours .cache/bench
	go run ./bench/serve ./chiphours .cache/bench
	go run ./bench/collect ./chiphours .cache/bench

# Needs nginx. Takes about 25 minutes.
bench-route: build .cache/peer-env/ready
	go build -o .cache/bench/route ./bench/route
	$(LOOPBACK_ONLY) .cache/bench/route ./chiphours .cache/peer-env/bin .cache/bench cpu tails caches
	go test ./internal/router/schedule -run '^$$' -bench Decision
	bench/replay.sh ./chiphours ../shared/data/traces

# Takes about 20 minutes, most of them waiting for the peers.
bench-chaos: build .cache/chaos-env/ready
	$(LOOPBACK_ONLY) .cache/chaos-env/bin/python -B bench/chaos.py ./chiphours .cache/bench

golden: $(DEV_ENV)/ready
	go test ./internal/cli ./internal/monitoring -update
	UPDATE=1 $(DEV_ENV)/bin/pytest --quiet python/tests/test_released.py

screenshot:
	go test -tags integration -run Screenshot ./internal/cli -update

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.cache/%-env/ready: python/requirements/%.txt
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

.cache/model/model.safetensors: | $(FRAMEWORKS_ENV)/ready
	$(FRAMEWORKS_ENV)/bin/hf download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir $(@D) --include '*.json' --include '*.safetensors'

.cache/llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(abspath .cache/llama) --channel conda-forge 'llama.cpp=9222=cpu*'

.cache/llama/%-layers.gguf: .cache/model/model.safetensors | .cache/llama/bin/llama-server $(FRAMEWORKS_ENV)/ready
	$(FRAMEWORKS_ENV)/bin/python -B python/tests/frameworks/to_gguf.py $(<D) $@.part $*
	mv $@.part $@

.cache/kubernetes/bin/kubectl:
	micromamba create --yes --quiet --prefix $(abspath .cache/kubernetes) --channel conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
