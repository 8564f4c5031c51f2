FUZZ_TIME ?= 150s
FUZZ_FOLDERS ?= graph internal

.PHONY: fuzz
fuzz: ## Run each fuzz target in FUZZ_FOLDERS for FUZZ_TIME
	@grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' $(FUZZ_FOLDERS) | while IFS=': ' read -r file _ target; do \
		echo "$$target in $${file%/*}"; \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 20x "./$${file%/*}" || exit; \
	done
