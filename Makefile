include mk/*.mk
.DEFAULT_GOAL := help

.PHONY: help build run demo test bench lint generate verify migration

# Property tests draw the same cases every time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | awk -F '\t' '{ printf "  %-16s %s\n", $$1, $$2 }'

build: ## Build bin/tiltyard (the first build takes 5 to 10 minutes on 2 cores)
	@test -e bin/tiltyard || echo "A first build compiles llama.cpp, SQLite and about 900 Go packages. That takes 5 to 10 minutes on 2 cores."
	mk/build.sh -o bin/tiltyard ./cmd/tiltyard

run: build ## Start the server, with flags in ARGS
	bin/tiltyard serve $(ARGS)

demo: build ## Take two real models from the Hub to a rated battle. ARGS=--learn goes on to learn a reward
	bin/tiltyard demo $(ARGS)

test: ## Run the tests, with flags for go test in ARGS
	go test $(ARGS) ./...

bench: ## Run every benchmark, one after another
	$(MAKE) -j1 bench-quantize bench-engine bench-templates bench-replies bench-rating bench-arena bench-load bench-cluster bench-subscribers

# golangci-lint caches findings by content, with absolute paths inside. Read from another checkout,
# they escape the exclusions of .golangci.yml, so each checkout has a cache of its own.
# The build cache has the same flaw: what cgo generates names its source by the path of the checkout that
# built it first, and the linters read that file. A flag without effect keys these packages by the checkout.
CGO_PACKAGES = $(shell go list -f '{{if .CgoFiles}}{{.ImportPath}}{{end}}' ./...)
lint: GOFLAGS += $(patsubst %,-gcflags=%=-D=$(firstword $(shell pwd | cksum)),$(CGO_PACKAGES))
lint: ## Run go vet and golangci-lint
	go vet -tags bench,browser,cluster,dist,node,soak ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache" golangci-lint run

generate: generate-ent generate-graphql generate-client generate-docs ## Generate the ent client, the GraphQL executor and client, and the table of settings

.PHONY: generate-ent generate-graphql
generate-ent:
	go run ent/entc.go

generate-graphql:
	go tool gqlgen generate
	go run graph/print.go

verify: ## Fail if generated code or go.mod is out of date
	go mod tidy -diff
	@sum() { git ls-files -co --exclude-standard ent graph resolvers internal/client docs | xargs git hash-object | git hash-object --stdin; }; \
	before=$$(sum) && $(MAKE) generate && test "$$before" = "$$(sum)" || \
	{ echo "Generated code was out of date. Commit what make generate has written."; exit 1; }

migration: generate-ent ## Write both databases' migrations that the ent schema is ahead by, named NAME
	$(WITH_POSTGRES) go run internal/store/newmigration.go $(NAME)
