# These only compute, and under the detector would take minutes. Every other package with tests is raced.
RACE_EXCLUDED := /internal/(rating|model/(agreement|quant|tekken|tokenizer)|serving/engine/(kernel|llama|sample))(/|$$)
RACE_PACKAGES ?= $(shell go list ./gpu ./jobs/... ./internal/... ./e2e/harness | grep -vE '$(RACE_EXCLUDED)')

# Under -race, the harness builds the server with the detector too, and a report from it or an engine fails the test.
RACE_E2E_PACKAGES ?= ./e2e ./e2e/api ./e2e/arena ./e2e/faults
RACE_SKIPPED := ^(TestReal|TestPeer|TestReference|TestEveryExampleOfTheDocs|TestAPageOf50|TestATekkenModel)

.PHONY: test-race
test-race: ## Run the concurrent packages and end-to-end tests under the race detector (compiles the engine once more)
	go test -race -timeout 15m -skip '$(RACE_SKIPPED)' $(ARGS) $(RACE_PACKAGES) $(RACE_E2E_PACKAGES)
