# `make test` needs Go, and a C compiler for SQLite. It gets its other programs from conda-forge, through micromamba, which it
# downloads if there is none on PATH.
#
# `make test-all` runs the rest: the tests whose names start with TestHeavy, and those of the database on PostgreSQL.
# It also needs user namespaces, version 6 of Landlock, dpkg, and the programs that .ci/run installs.
#
# TESTFLAGS=-race adds the race detector to either.

LINT_VERSION := 2.12.2
LINT := .tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
NFPM_VERSION := 2.45.2
NFPM := .tools/nfpm-$(NFPM_VERSION)/nfpm
GENERATED := $(shell find api web -name '*.gen.go' -o -name '*_templ.go')
CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge
TESTFLAGS ?=
DISTFLAGS ?= -trimpath
HEAVY_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir=.tools '^func TestHeavy' .)))
# Those whose tests take their database from storetest. The simulation is run apart, with fewer seeds.
DATABASE_PACKAGES = $(shell go list -test -f '{{.ImportPath}} {{.Deps}}' ./api/... ./engine/... ./store/... | \
	sed -n '/simulation/d; s/\.test \[.*storetest.*//p')

export PATH := $(PATH):$(CURDIR)/.tools/bin:$(CURDIR)/.tools/git/bin
export TORQ_TOOL_SOURCES := path,conda
export CHECKPOINT_DISABLE := 1
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build dist test test-all bench soak lint generate reference micromamba git

build:
	go build -o torq ./cmd/torq

dist: $(NFPM)
	.packaging/build $(NFPM) $(DISTFLAGS)

test: git
	go test -timeout 40m -skip '^TestHeavy' $(TESTFLAGS) ./...

test-all: git
	go test -timeout 40m -run '^TestHeavy' $(TESTFLAGS) $(HEAVY_PACKAGES)
	TORQ_TEST_DATABASE=postgres go test -timeout 20m -skip '^TestHeavy' $(TESTFLAGS) $(DATABASE_PACKAGES)
	TORQ_TEST_DATABASE=postgres go test -timeout 20m $(TESTFLAGS) ./engine/internal/simulation -seeds 20

soak:
	go test -timeout 4h ./engine/internal/simulation -run TestSimulation -seeds 10000 $(TESTFLAGS)

bench: build micromamba
	go run ./cmd/torqbench $(BENCHFLAGS)

lint: $(LINT)
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' ./...)); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	@# A cache shared with another checkout reports that one's paths, which the exclusions do not match.
	GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache" $(LINT) run ./...
	go mod tidy -diff
	@before=$$(cat $(GENERATED) | cksum); go generate ./... && test "$$before" = "$$(cat $(GENERATED) | cksum)" || \
		{ echo "the generated code was not current; commit it as it is now"; exit 1; }
	@go run ./cmd/torq manual | diff docs/commands.md - || { echo "docs/commands.md is not current; run: make reference"; exit 1; }

generate:
	go generate ./...
	$(MAKE) reference

# The page is left as it was if the build fails.
reference:
	page=$$(go run ./cmd/torq manual) && printf '%s\n' "$$page" >docs/commands.md

$(NFPM):
	GOBIN="$(abspath $(@D))" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM_VERSION)

$(LINT): | micromamba
	$(CONDA_CREATE) --no-deps --prefix "$(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)" golangci-lint==$(LINT_VERSION)

git: micromamba
	@command -v git >/dev/null || $(CONDA_CREATE) --prefix "$(CURDIR)/.tools/git" git

micromamba:
	@command -v micromamba >/dev/null || go run ./grain/tool/tooltest/getmicromamba .tools/bin/micromamba
