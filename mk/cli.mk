.PHONY: generate-client generate-docs
generate-client:
	cd internal/client && go tool genqlient

generate-docs:
	go test ./cmd/tiltyard -run TestTheConfigurationPageIsCurrent -update

# The archive is for other machines, so ARCH has no say in it.
DIST_FLAGS = $(QUIET_FLAGS) $(if $(filter arm64 aarch64,$(shell uname -m)),-march=armv8.2-a+dotprod+fp16,-march=x86-64-v3)
DIST_ENV = CGO_CFLAGS='-O2 $(DIST_FLAGS)' CGO_CXXFLAGS='-O3 $(DIST_FLAGS)'
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST_NAME = tiltyard-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
# With the C++ library linked in, it needs only the C library of the machine that it runs on.
DIST_LINK = -s -w -X github.com/tiltyard/tiltyard/internal/version.release=$(VERSION) \
	$(if $(filter linux,$(shell go env GOOS)),-extldflags "-static-libstdc++ -static-libgcc")

.PHONY: licenses test-licenses dist test-dist
LICENSES_DIR ?= dist/licenses
licenses: graphiql-bundle ## Write the licenses of what the binary links and embeds to LICENSES_DIR
	go run ./mk/licenses -out '$(LICENSES_DIR)' -cxx-runtime '$(CXX_LICENSES)'

test-licenses: graphiql-bundle ## Test that step, with the packages that GraphiQL is built from (needs npm)
	go test -tags node -count=1 $(ARGS) ./mk/licenses

dist: graphiql-bundle ## Write an archive for other machines to dist/, named VERSION
	rm -rf dist && mkdir -p dist/$(DIST_NAME)
	$(MAKE) licenses LICENSES_DIR=dist/$(DIST_NAME)/licenses
	$(DIST_ENV) mk/build.sh -ldflags '$(DIST_LINK)' -o dist/$(DIST_NAME)/tiltyard ./cmd/tiltyard
	cp -R README.md docs $(wildcard LICENSE*) dist/$(DIST_NAME)
	cd dist && tar -czf $(DIST_NAME).tar.gz $(DIST_NAME) && rm -r $(DIST_NAME) && \
		$(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(DIST_NAME).tar.gz | tee SHA256SUMS

test-dist: dist ## Run the demo from that archive, and from go install of the last commit (two cold builds)
	go test -tags dist -count=1 -timeout 1h $(ARGS) ./e2e/dist
