# ARGS takes -run (Reference, Choice, Loop, TestCost or ServerCost), -threads N, -pairs N, -replies N and -battles N.
.PHONY: bench-reward
bench-reward: build ## Measure learned rewards on real models: accuracy, the choice of backbone, the loop, and the cost of training and scoring
	TILTYARD_BIN="$(CURDIR)/bin/tiltyard" go test -tags bench -v -count=1 -timeout 90m ./bench/reward $(ARGS)
