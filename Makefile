# Go and make are the only prerequisites: every other tool installs itself into
# .cache at the version pinned in e2e/tools.

# One set of flags for every command, so that they all share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(strip $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath)

# Property tests draw the same cases each time; RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

TOOLS := .cache/bin
INSTALL := go run ./e2e/cmd/tools
PACKAGES := ./... ./e2e/...
# What `make generate` writes to.
GENERATED := apis config docs

.DEFAULT_GOAL := help

.PHONY: help
help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/credkeel
	go build -ldflags '$(LDFLAGS)' -o bin/credkeel ./cmd/credkeel

.PHONY: demo
demo: ## Run the operator on local servers until Ctrl-C (ONCE=1 exits after the proof)
	@$(INSTALL) conda etcd
	@echo '==> Building credkeel and the demo'
	@$(MAKE) --no-print-directory build
	@go build -o bin/demo ./e2e/cmd/demo
	@exec bin/demo $(if $(filter-out 0,$(ONCE)),-once)

.PHONY: test
test: tools build bin/stack ## Run unit and end-to-end tests on local servers (TESTFLAGS go to `go test`)
	CREDKEEL_BIN='$(CURDIR)/bin/credkeel' bin/stack go test -count=1 -parallel=6 $(TESTFLAGS) $(PACKAGES)

.PHONY: race
race: ## Run the unit tests under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -count=1 $(TESTFLAGS) ./...

.PHONY: soak
soak: tools build bin/stack ## Run the fault suite at length (SOAK=30m, SEED=n repeats a run)
	CREDKEEL_BIN='$(CURDIR)/bin/credkeel' bin/stack go test ./e2e/faults -run '^TestFaults$$' -v -timeout 0 -soak '$(or $(SOAK),30m)' -seed '$(or $(SEED),0)'

.PHONY: bench
bench: tools build bin/stack ## Measure speed and memory on local servers (BENCH=regexp picks benchmarks)
	CREDKEEL_BIN='$(CURDIR)/bin/credkeel' bin/stack go test ./e2e/bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 1h

.PHONY: stack
stack: bin/stack ## Keep the local servers up until Ctrl-C, for tests to attach to
	@exec bin/stack -file .cache/stack.json

.PHONY: bin/stack
bin/stack:
	@go build -o $@ ./e2e/cmd/stack

.PHONY: generate generate-apis
generate: generate-apis ## Regenerate everything that is derived from the Go source
generate-apis:
	@$(INSTALL) controller-gen
	$(TOOLS)/controller-gen object crd $(addprefix paths=./,$(wildcard apis/*/v1alpha1)) output:crd:dir=config/crd/bases
	$(TOOLS)/controller-gen object crd paths=./apis/dropin/... output:crd:dir=config/crd/drop-in
	go run ./e2e/cmd/tighten config/crd/bases/*.yaml config/crd/drop-in/*_*.yaml

.PHONY: verify
verify: ## Fail if `make generate` changes anything
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && cp -R $(GENERATED) "$$before" && \
	$(MAKE) --no-print-directory generate && stale= && \
	for dir in $(GENERATED); do diff -ru "$$before/$$dir" $$dir || stale=1; done && \
	if [ -n "$$stale" ]; then echo 'Generated files were stale and are now regenerated: commit them.' >&2; exit 1; fi

.PHONY: lint
lint: ## Run golangci-lint on both modules
	@$(INSTALL) conda
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' $(TOOLS)/golangci-lint run $(PACKAGES)

.PHONY: tools
tools: ## Install every pinned tool into .cache
	@$(INSTALL)

-include config/packaging.mk
