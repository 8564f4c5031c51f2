.PHONY: bench-load
bench-load: build ## Put 40 clients on a real model, voters beside a comparison, and added tokens against prose
	TILTYARD_BIN="$(CURDIR)/bin/tiltyard" go test -tags bench -v -count=1 -timeout 10m $(ARGS) ./bench/load
