# ARGS takes -run (Reference, Choice or Cost), -threads N and -pairs N.
.PHONY: bench-reward
bench-reward: build ## Measure learned rewards on real models: accuracy, the choice of backbone, and the cost of training and scoring
	TILTYARD_BIN="$(CURDIR)/bin/tiltyard" go test -tags bench -v -count=1 -timeout 60m ./bench/reward $(ARGS)
