# The converter's rival is conda-forge's llama-quantize, unless one is on the PATH.
QUANTIZE_PEER_VERSION := 9222
QUANTIZE_PEER_DIR := .tools/llama-conda-$(QUANTIZE_PEER_VERSION)
QUANTIZE_PEER := $(or $(shell command -v llama-quantize),$(QUANTIZE_PEER_DIR)/bin/llama-quantize)

# QUANTIZE_FLAGS takes -short (leave out the 10 GB case), -threads N and -rounds N.
.PHONY: bench-quantize
bench-quantize: build $(QUANTIZE_PEER) ## Time the converter against llama-quantize (needs 16 GB of disk, and micromamba for the peer)
	TILTYARD_BIN="$(CURDIR)/bin/tiltyard" PATH="$$PATH:$(abspath $(dir $(QUANTIZE_PEER)))" go test -tags bench -v -count=1 -timeout 30m ./bench/quantize $(QUANTIZE_FLAGS)

$(QUANTIZE_PEER_DIR)/bin/llama-quantize:
	micromamba create --yes --quiet --prefix $(abspath $(QUANTIZE_PEER_DIR)) --override-channels --channel conda-forge \
		'llama.cpp=$(QUANTIZE_PEER_VERSION)=cpu*'
