.PHONY: graphiql-bundle lint-browser test-browser

build: graphiql-bundle

# Without npm or a network this does nothing, and the binary's GraphiQL loads from a CDN.
graphiql-bundle:
	@! command -v npm >/dev/null || node internal/server/console/fetch-bundle.js || true

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts

lint-browser: node_modules/.package-lock.json ## Run ESLint on all JavaScript, and tsc on the console
	npx --no -- eslint --max-warnings 0 .
	npx --no -- tsc

test-browser: node_modules/.package-lock.json graphiql-bundle ## Test the console and GraphiQL in Chromium, from the PATH or CHROMIUM
	go test -tags browser -count=1 $(ARGS) ./e2e/browser
