# Works with GNU make 3.81 or later and with BSD make. "make help" lists the targets.

PREFIX ?= /usr/local
VERSION ?= $$(git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
FUZZTIME ?= 3m
TEST_FLAGS ?=
GOLANGCI_LINT ?= golangci-lint
GOLANGCI_LINT_VERSION = v2.12.2

# Functions that are aligned to 16 bytes, and not 32, make the binary half a megabyte smaller.
BUILD_FLAGS = -tags prebuilt -trimpath -ldflags "-s -funcalign=16 -X main.version=$(VERSION)"
WITH_TOOLS = PATH="$$PWD/.tools/bin:$$PATH"
# The linter's cache names files by their full paths, so checkouts cannot share one.
LINT = $(WITH_TOOLS) GOLANGCI_LINT_CACHE="$$PWD/.tools/lint-cache" $(GOLANGCI_LINT) run --allow-parallel-runners
GUESTS = ./sdk/... ./plugins/... ./examples/...
# The packages with files that Linux does not build.
PER_SYSTEM = $$(GOOS=linux go list -f '{{if .IgnoredGoFiles}}{{.Dir}}{{end}}' ./host/... ./runtime/... ./store/... ./cmd/... ./internal/...)
# "./..." leaves out testdata.
TEST_GUESTS = $$(find . -name node_modules -prune -o -name .tools -prune -o -path '*/testdata/*' -name '*.go' -exec dirname {} \; | sort -u)

.PHONY: build modules test soak race fuzz lint tools e2e night e2e-tools bench demo install dist clean help

build: modules ## Build bin/sluice (the default)
	CGO_ENABLED=0 go build $(BUILD_FLAGS) -o bin/ ./cmd/sluice

modules:
	@command -v go >/dev/null || { echo 'Go is missing: get it from https://go.dev/dl' >&2; exit 1; }
	CGO_ENABLED=0 GOOS= GOARCH= go run -trimpath ./internal/prebuild

test: ## Run the tests that need only Go and git
	go test $(TEST_FLAGS) -timeout 20m ./...

soak: e2e-tools ## Run every test with all of its seeds, then under the race detector, and fuzz each parser
	SLUICE_SOAK=1 go test -count=1 -timeout 60m -tags e2e ./...
	$(MAKE) race fuzz

race:
	CGO_ENABLED=1 go test -race -timeout 40m ./...

# "unused" does not know that go:wasmexport makes a function a root.
lint: modules ## Lint and type-check for Linux, macOS, Windows and Wasm
	@$(WITH_TOOLS); command -v $(GOLANGCI_LINT) >/dev/null || { echo 'golangci-lint is missing: run "make tools"' >&2; exit 1; }
	GOOS=linux $(LINT) ./...
	GOOS=darwin $(LINT) $(PER_SYSTEM)
	GOOS=windows $(LINT) $(PER_SYSTEM)
	GOOS= GOARCH= go run ./internal/typecheck darwin windows
	$(LINT) --build-tags prebuilt .
	GOOS=wasip1 GOARCH=wasm $(LINT) --disable unused --tests=false $(GUESTS) $(TEST_GUESTS)

tools: ## Install the pinned golangci-lint into .tools/bin
	GOBIN="$$PWD/.tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

e2e: e2e-tools ## Run the end-to-end tests, which also need Node.js, Python, Cargo, jq, curl, Git LFS, git-crypt, OpenSSH, bubblewrap, Chromium, PostgreSQL, pgvector, Gitea and Caddy
	go test $(TEST_FLAGS) -count=1 -timeout 20m -tags e2e ./e2e/... ./plugins/adapters

night: ## Play a night of thirty issues on a real Gitea, with kills and an outage; SLUICE_SEED chooses another
	SLUICE_SEED=$${SLUICE_SEED:-0} go test -count=1 -timeout 20m -tags e2e -run TestNight_Thirty ./e2e

e2e-tools:
	@command -v node >/dev/null && command -v npm >/dev/null || { echo 'Node.js or npm is missing: get both from https://nodejs.org' >&2; exit 1; }
	cd e2e && npm install --no-audit --no-fund
	cd e2e/agents && npm install --no-audit --no-fund

fuzz:
	@git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | sed 's|/[^/]*:func | |' | while read -r dir name; do \
		go test "./$$dir" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit; \
	done

bench: build ## Measure bin/sluice; BENCH passes flags
	go run ./internal/bench -sluice bin/sluice $(BENCH)

demo: build ## Play the main job in a scratch repository
	@sh examples/demo.sh bin/sluice

# The rename lets a sluice that is running be replaced.
install: build ## Install PREFIX/bin/sluice, beneath DESTDIR if that is set
	@dir="$(DESTDIR)$(PREFIX)/bin"; case "$$dir" in "~/"*) dir="$$HOME/$${dir#??}";; esac; \
	mkdir -p "$$dir" && cp bin/sluice "$$dir/.sluice.new" && chmod 755 "$$dir/.sluice.new" && \
	mv -f "$$dir/.sluice.new" "$$dir/sluice" && echo "Installed $$dir/sluice"

dist: modules ## Write archives and checksums for PLATFORMS to dist/
	CGO_ENABLED=0 GOOS= GOARCH= go run -trimpath ./internal/dist -version "$(VERSION)" -platforms "$(PLATFORMS)" -- $(BUILD_FLAGS)

clean: ## Remove what make has built or installed in this folder
	rm -rf bin dist built/* e2e/node_modules e2e/agents/node_modules .tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  make %-8s %s\n", $$1, $$2 }' Makefile
