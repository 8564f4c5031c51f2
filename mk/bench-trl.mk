TRL_VENV := .tools/trl

.PHONY: bench-trl
bench-trl: build $(TRL_VENV)/installed ## Train on exports with the real TRL, and compare its reward models' scores here and in transformers
	TRL_PYTHON="$(CURDIR)/$(TRL_VENV)/bin/python" TILTYARD_BIN="$(CURDIR)/bin/tiltyard" go test -tags bench -v -count=1 -timeout 30m $(ARGS) ./bench/trl

$(TRL_VENV)/installed: bench/trl/requirements.txt
	python3 -m venv $(TRL_VENV)
	$(TRL_VENV)/bin/pip install --quiet -r $<
	touch $@
