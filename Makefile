# Go, make and git are the only prerequisites: every other tool installs itself
# into .cache at the version pinned in e2e/tools.

# One set of flags for every command, so that they all share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(strip $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath)

# Property tests draw the same cases each time; RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

TOOLS := .cache/bin
# $(STEP) NAME TITLE COMMAND prints the title, and the command's output only if it fails.
STEP := e2e/tools/step
INSTALL := $(STEP) tools 'Checking the pinned tools' go build -o bin/tools ./e2e/cmd/tools && bin/tools
PACKAGES := ./... ./e2e/...
# The end-to-end tests that `make race` runs.
RACED ?= ./e2e/faults
# Fetches and compiles what the tests of some packages need, which leaves `go test` only results to print.
COMPILE := go list -deps -test -export -f '{{""}}'
# What `make generate` writes to.
GENERATED := apis config docs

.DEFAULT_GOAL := help

.PHONY: help
help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/credkeel
	@$(STEP) build 'Building bin/credkeel (a few minutes the first time)' go build -ldflags '$(LDFLAGS)' -o bin/credkeel ./cmd/credkeel

.PHONY: demo
demo: ## Run the operator on local servers until Ctrl-C (ONCE=1 exits after the proof)
	@$(INSTALL) conda etcd
	@$(MAKE) --no-print-directory build
	@$(STEP) demo 'Building the demo' go build -o bin/demo ./e2e/cmd/demo
	@exec bin/demo $(if $(filter-out 0,$(ONCE)),-once)

.PHONY: test
test: tools build bin/stack ## Run unit and end-to-end tests on local servers (TESTFLAGS go to `go test`)
	@$(STEP) tests 'Compiling the tests' $(COMPILE) $(PACKAGES)
	@CREDKEEL_BIN='$(CURDIR)/bin/credkeel' bin/stack -title 'Running the tests' go test -count=1 -parallel=6 -timeout 30m $(TESTFLAGS) $(PACKAGES)

.PHONY: race
race: export CREDKEEL_BIN := $(CURDIR)/bin/race/credkeel
race: tools bin/stack ## Run the unit tests, and the operator in the fault suite, under the race detector (needs a C compiler)
	@CGO_ENABLED=1 $(STEP) race 'Building bin/race/credkeel (several minutes the first time)' go build -race -ldflags '$(LDFLAGS)' -o '$(CREDKEEL_BIN)' ./cmd/credkeel
	@CGO_ENABLED=1 $(STEP) race-tests 'Compiling the unit tests' $(COMPILE) -race ./... ./e2e/internal/harness
	@CGO_ENABLED=1 bin/stack -title 'Running the unit tests' go test -race -count=1 $(TESTFLAGS) ./... ./e2e/internal/harness
	@$(STEP) tests 'Compiling the end-to-end tests' $(COMPILE) $(RACED)
	@bin/stack -title 'Running the end-to-end tests' go test -count=1 -timeout 30m $(TESTFLAGS) $(RACED)

.PHONY: soak
soak: tools build bin/stack ## Run the fault suite at length (SOAK=30m, SEED=n repeats a run, ONLY=regexp picks faults)
	CREDKEEL_BIN='$(CURDIR)/bin/credkeel' bin/stack go test ./e2e/faults -run '^TestFaults$$' -v -timeout 0 -soak '$(or $(SOAK),30m)' -seed '$(or $(SEED),0)' -only '$(ONLY)'

.PHONY: bench
bench: tools build bin/stack ## Measure speed and memory on local servers (BENCH=regexp picks benchmarks)
	CREDKEEL_BIN='$(CURDIR)/bin/credkeel' bin/stack go test ./e2e/bench -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 3h $(TESTFLAGS)

.PHONY: stack
stack: bin/stack ## Keep the local servers up until Ctrl-C, for tests to attach to
	@exec bin/stack -file .cache/stack.json

.PHONY: bin/stack
bin/stack:
	@$(STEP) stack 'Building the launcher of the local servers' go build -o $@ ./e2e/cmd/stack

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
