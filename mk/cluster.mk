# The servers of a cluster come from the PATH. What is missing there is installed from conda-forge.
CLUSTER_TOOLS := $(abspath .tools/cluster)
CONDA ?= $(firstword $(foreach installer,micromamba mamba conda,$(shell command -v $(installer))))

# $(call provide,PROGRAM,PACKAGE) is a command that makes the program available.
provide = { PATH="$$PATH:$(CLUSTER_TOOLS)/$(2)/bin"; command -v $(1) >/dev/null || \
	$(or $(CONDA),{ echo "Put $(1) or micromamba on the PATH." >&2; exit 1; }; :) \
	create --yes --quiet --override-channels --channel conda-forge --prefix "$(CLUSTER_TOOLS)/$(2)" $(2) >/dev/null; }

# These go before a command, for which they start a PostgreSQL server.
WITH_POSTGRES = $(call provide,initdb,postgresql) && go run -tags cluster ./internal/clustertest/withpostgres
WITH_CLUSTER = $(call provide,minio,minio-server) && $(call provide,etcd,etcd) && \
	$(call provide,kube-apiserver,kubernetes-server) && $(WITH_POSTGRES)

# Every service whose tests open a database runs them again on PostgreSQL. So do the arena's end-to-end tests.
DATABASE_PACKAGES = $(shell go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/storetest/ && !/^[^ ]*storetest / { print $$1 }')
CLUSTER_PACKAGES ?= $(DATABASE_PACKAGES) ./internal/blob/s3 ./internal/serving/kserve ./e2e/arena ./e2e/cluster

# Packages take turns, since several start servers of their own, and all share one PostgreSQL's connections.
.PHONY: test-cluster
test-cluster: ## Test against PostgreSQL, MinIO and kube-apiserver, with flags for go test in ARGS
	@$(WITH_CLUSTER) go test -tags cluster -count=1 -p 1 $(ARGS) $(CLUSTER_PACKAGES)

# The last commit at which every battle took the write lock, as a peer for bench-cluster.
RELEASED := 775a136
RELEASED_BIN := $(abspath .tools/$(RELEASED)/tiltyard)

$(RELEASED_BIN):
	mkdir -p $(@D)/source
	git archive $(RELEASED) | tar -x -C $(@D)/source
	cd $(@D)/source && go build -buildvcs=false -o $@ ./cmd/tiltyard
	rm -r $(@D)/source

# ARGS takes -battles N, -rounds N and -clients N.
.PHONY: bench-cluster
bench-cluster: $(RELEASED_BIN) ## Time battles and votes on PostgreSQL with one and two replicas, against SQLite and the last release
	@$(call provide,initdb,postgresql) && go test -tags bench,cluster -v -count=1 -timeout 30m ./bench/cluster -released "$(RELEASED_BIN)" $(ARGS)
