# Tools are installed under .cache on first use.
GOLANGCI_LINT := .cache/golangci-lint-2.12.2/golangci-lint
LINT_ENV := .cache/lint-env
PEER_ENV := .cache/peer-env

.PHONY: build test test-integration lint bench golden screenshot

build:
	CGO_ENABLED=0 go build -o chiphours ./cmd/chiphours

test:
	go test ./...

# Needs PostgreSQL, Prometheus and Chromium, and starts each itself.
test-integration:
	go test -count=1 -tags integration -run Integration ./internal/store ./internal/cli

lint: $(GOLANGCI_LINT) $(LINT_ENV)/ready
	$(GOLANGCI_LINT) run
	$(LINT_ENV)/bin/ruff check
	$(LINT_ENV)/bin/ruff format --check
	$(LINT_ENV)/bin/mypy

bench: build $(PEER_ENV)/ready
	$(PEER_ENV)/bin/python -B bench/run.py ./chiphours .cache/bench
	go run ./bench/serve ./chiphours .cache/bench

golden:
	go test ./internal/cli ./internal/metrics -update

screenshot:
	go test -tags integration -run Screenshot ./internal/cli -update

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

$(LINT_ENV)/ready:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0
	touch $@

$(PEER_ENV)/ready:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet ml-goodput-measurement==0.2.3
	touch $@
