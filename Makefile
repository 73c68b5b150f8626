VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# The tools run by version, which keeps their dependencies out of go.mod.
LINTER_VERSION = 2.12.2
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)
OAPI_CODEGEN  ?= go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0

.PHONY: build run test test-race test-portable test-haproxy test-root test-browser bench lint lint-web linter-version generate check-generated

build:
	CGO_ENABLED=1 go build -ldflags '-X main.version=$(VERSION)' -o bin/stickler ./cmd/stickler

run: build
	bin/stickler demo $(DEMO_FLAGS)

# Needs only Go, gcc and make.
test:
	go test ./...

test-race:
	go test -race ./...

# The socket code that systems other than Linux use.
test-portable:
	go test -tags portable ./proxy/...

# Needs haproxy, curl and h2load.
test-haproxy:
	go test -count=1 -tags haproxy ./test/parity/... ./test/clients/...

# Needs root, nft, ip and setpriv, on Linux.
test-root:
	go test -count=1 -tags root ./test/root/...

# Needs chromium.
test-browser:
	go test -count=1 -tags browser ./test/browser/...

# Needs Linux, two cores, haproxy, nginx, wrk and h2load.
bench: build
	go run ./test/bench -stickler bin/stickler $(BENCH_FLAGS)

# The linter caches findings with their paths. Those of another checkout would miss the exclusions.
lint: export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
lint:
	go vet -tags haproxy,browser,root ./...
	go vet -tags portable ./proxy/...
	$(GOLANGCI_LINT) run

# Needs npm.
lint-web:
	cd web && npm ci --no-audit --no-fund && npm run check

linter-version:
	@echo $(LINTER_VERSION)

generate:
	$(OAPI_CODEGEN) -config api/codegen.yaml openapi.yaml
	$(OAPI_CODEGEN) -config server/internal/admin/codegen.yaml openapi.yaml

check-generated: generate
	go mod tidy -diff
	git diff --exit-code -- '*.gen.go'
