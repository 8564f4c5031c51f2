# A package counts as concurrent if it or its tests import a means of synchronization. Those that mostly
# compute are left out, since under the detector they would take minutes.
RACE_PACKAGES ?= $(shell go list -f '{{.ImportPath}} {{.Imports}} {{.TestImports}} {{.XTestImports}}' ./gpu ./jobs ./internal/... ./e2e/harness | \
	awk '/[[ \/](sync|atomic|errgroup|synctest|parallel|recovery|store)[] ]/ { print $$1 }' | \
	grep -vE '/internal/(rating|model/(agreement|quant|tekken|tokenizer)|serving/engine/(kernel|llama|sample))(/|$$)')

# These end-to-end tests, named by how they begin, have the most going on at once. Under -race the harness
# builds the server with the detector too, and a report from the server or an engine fails the test.
RACE_E2E_TESTS ?= \
	ARepoBecomes EverySubscriber StatusesAndRuns ACancelCleans ADeployIsFollowed SubmissionsShare ASubmitDuring AKilledEngine ABlendDraws \
	ChatStream LeavingAStream ARevokedKey AWebsocket SIGTERM TooManyReplies ConnectionsAreLimited MetricsCount \
	SixtyFourCopies AnABTestEnds AnExperimentPromotes AJudgeDecides AVoidedVoter ImportedHistory TheLeaderboardSubscription WatchersOfOneBoard TheBattleBudget \
	AComparisonDoesNotWait APageOfComparisons ABackupTaken
RACE_E2E_PATTERN = ^Test($(subst $() ,|,$(strip $(RACE_E2E_TESTS))))

.PHONY: build-race test-race
build-race:
	go build -race -p 1 -o /dev/null ./cmd/tiltyard

test-race: ## Run the concurrent packages and some end-to-end tests under the race detector (compiles the engine once more)
	go test -race -skip '^Test(Real|Peer|Reference)' $(ARGS) $(RACE_PACKAGES)
	go test -race -p 1 -run '$(RACE_E2E_PATTERN)' $(ARGS) ./e2e ./e2e/api ./e2e/arena ./e2e/faults
