.PHONY: test-gpu

# ARGS takes -model FOLDER, with a path from the root of the file system.
test-gpu: ## Deploy, chat, profile and tear down on this machine's GPU, and check the memory estimate against the driver
	go test -v -count=1 -timeout 30m -run TestOnThisMachinesCard ./e2e/gpu -card $(ARGS)
