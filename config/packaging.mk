# The targets that package and ship Credkeel. The Makefile includes this file.

VERSION ?= $(shell sed -n 's/^appVersion: //p' config/helm/credkeel/Chart.yaml)
override VERSION := $(VERSION:v%=%)
# The image's repository. Its tag is VERSION.
IMAGE ?= credkeel
ARCH ?= $(shell go env GOARCH)
override ARCH := $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(ARCH)))
DIST ?= dist
# Your own helm spares `make dist` the install of the pinned tools.
HELM ?= $(shell command -v helm)
LDFLAGS := -s -w -X main.version=$(VERSION)

# The targets share files: SHA256SUMS, and the generated source.
.NOTPARALLEL:

# $(call release,OS,COMMAND) builds the binary for OS and ARCH, and packs it.
define release
GOOS=$1 GOARCH=$(ARCH) go build -ldflags '$(LDFLAGS)' -o bin/$1-$(ARCH)/credkeel ./cmd/credkeel
@go run ./e2e/cmd/release -binary bin/$1-$(ARCH)/credkeel -os $1 -arch $(ARCH) \
	-version '$(VERSION)' -image '$(IMAGE)' -dir '$(DIST)' -helm '$(or $(HELM),$(TOOLS)/helm)' $2
endef

.PHONY: image
image: ## Write an image archive to dist/ (ARCH=amd64|arm64, IMAGE=repository, VERSION=1.2.3)
	$(if $(filter amd64 arm64,$(ARCH)),,$(error ARCH is "$(ARCH)", and must be amd64 or arm64))
	$(call release,linux,image)

.PHONY: dist
dist: ## Write the binary, the chart, an install manifest and checksums to dist/
	@$(if $(HELM),,$(INSTALL) conda)
	$(call release,$(shell go env GOOS),dist)

.PHONY: install
install: ## Install credkeel into Go's bin directory, or into PREFIX/bin
	$(if $(PREFIX),GOBIN="$$(mkdir -p '$(DESTDIR)$(PREFIX)' && cd '$(DESTDIR)$(PREFIX)' && pwd)/bin") go install -ldflags '$(LDFLAGS)' ./cmd/credkeel

.PHONY: generate-packaging
generate: generate-packaging
generate-packaging: generate-apis build
	go run ./e2e/cmd/generate bin/credkeel
