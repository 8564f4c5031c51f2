RATING_VENV := .tools/rating

.PHONY: bench-rating
bench-rating: build $(RATING_VENV)/installed ## Time rating against arena-rank and evalica, and a refit of 20,000 models
	TILTYARD_BIN="$(CURDIR)/bin/tiltyard" RATING_PYTHON="$(CURDIR)/$(RATING_VENV)/bin/python" \
		go test -tags bench -v -count=1 -timeout 20m ./bench/rating

$(RATING_VENV)/installed: bench/rating/requirements.txt
	python3 -m venv $(RATING_VENV)
	$(RATING_VENV)/bin/pip install --quiet -r $<
	touch $@
