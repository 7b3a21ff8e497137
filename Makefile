# Needs Go, a C compiler for SQLite, git, and micromamba, through which the tests and the linter get their tools.
# The sandbox's tests need user namespaces, and version 9 of Landlock.
# The tests of the web pages also need chromium, npm (for axe-core), curl and jq; those of the packages, dpkg, groff and systemd-analyze.

LINT_VERSION := 2.12.2
LINT := .tools/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
NFPM_VERSION := 2.45.2
NFPM := .tools/nfpm-$(NFPM_VERSION)/nfpm
GENERATED := $(shell find api web -name '*.gen.go' -o -name '*_templ.go')
TESTFLAGS ?=
DISTFLAGS ?= -trimpath

export TORQ_TOOL_SOURCES := path,conda
export CHECKPOINT_DISABLE := 1
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build dist test bench soak lint generate reference micromamba

build:
	go build -o torq ./cmd/torq

dist: $(NFPM)
	.packaging/build $(NFPM) $(DISTFLAGS)

test: micromamba
	go test -race -timeout 60m $(TESTFLAGS) ./...
	TORQ_TEST_DATABASE=postgres go test -race -timeout 20m $(TESTFLAGS) ./store/... ./engine ./api ./api/torque
	TORQ_TEST_DATABASE=postgres go test -race -timeout 20m $(TESTFLAGS) ./engine/internal/simulation -seeds 20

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
	micromamba create --yes --quiet --no-deps --override-channels --channel conda-forge \
		--prefix "$(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)" golangci-lint==$(LINT_VERSION)

micromamba:
	@command -v micromamba >/dev/null || { echo "install micromamba, which brings Terraform, Terragrunt and the linter from conda-forge"; exit 1; }
