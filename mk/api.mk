.PHONY: test-clients verify-schema release-schema bench-subscribers

test-clients: node_modules/.package-lock.json ## Test the API with npm's GraphQL clients and OpenAI's
	go test -tags node -count=1 $(ARGS) ./e2e/clients

verify-schema: node_modules/.package-lock.json ## Fail if the GraphQL schema breaks a client of the released one
	node graph/compatibility.js

release-schema: node_modules/.package-lock.json ## Make today's GraphQL schema the one that later changes must not break
	node graph/compatibility.js --release

bench-subscribers: ## Stream a run's events, and the leaderboard, to 10,000 websockets (needs as many open files)
	go test -tags bench -v -count=1 -timeout 20m ./bench/subscribers $(ARGS)
