.PHONY: bench-arena
bench-arena: build ## Time group commit, the arena at a million battles with and without tags, and a battle against its two replies
	TILTYARD_BIN="$(CURDIR)/bin/tiltyard" go test -tags bench -v -count=1 -timeout 30m $(ARGS) ./bench/arena
