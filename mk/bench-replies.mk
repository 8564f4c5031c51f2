REPLIES_VENV := .tools/replies

# ARGS takes -run to choose a model, as in -run Replies/135M.
.PHONY: bench-replies bench-templates
bench-replies: build ## Put 50 messages to two real models, here and in the last release, and write the replies to bin/replies
	$(MAKE) $(RELEASED_BIN)
	RELEASED_BIN="$(RELEASED_BIN)" TILTYARD_BIN="$(CURDIR)/bin/tiltyard" go test -tags bench -v -count=1 -timeout 60m -run Replies $(ARGS) ./bench/replies

bench-templates: $(REPLIES_VENV)/installed | $(NATIVE_LLAMA_DIR)/source ## Compare the derived forms of llama.cpp's real chat templates with Jinja2's output
	REPLIES_PYTHON="$(CURDIR)/$(REPLIES_VENV)/bin/python" CHAT_TEMPLATES="$(CURDIR)/$(NATIVE_LLAMA_DIR)/source/models/templates" \
		go test -tags bench -v -count=1 -run Templates ./bench/replies

$(REPLIES_VENV)/installed: bench/replies/requirements.txt
	python3 -m venv $(REPLIES_VENV)
	$(REPLIES_VENV)/bin/pip install --quiet -r $<
	touch $@
