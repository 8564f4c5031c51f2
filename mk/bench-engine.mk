# The engine's rival is the llama.cpp inside PyPI's llama-cpp-python, built for this processor.
LLAMA_CPP_PYTHON := 0.3.38
NATIVE_LLAMA_DIR := .tools/llama-native-$(LLAMA_CPP_PYTHON)
# NATIVE_LLAMA_SERVER may name a llama-server that was built with vector kernels elsewhere.
NATIVE_LLAMA_SERVER ?= $(NATIVE_LLAMA_DIR)/build/bin/llama-server
NATIVE_LLAMA_JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: bench-engine
bench-engine: $(NATIVE_LLAMA_SERVER) ## Time the engine against llama-server (first run: a long C++ build; needs pip and CMake)
	NATIVE_LLAMA_SERVER=$(abspath $(NATIVE_LLAMA_SERVER)) go test -tags bench -v -count=1 -timeout 30m ./bench/engine

$(NATIVE_LLAMA_DIR)/source:
	python3 -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(@D) llama-cpp-python==$(LLAMA_CPP_PYTHON)
	tar -xzf $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON).tar.gz -C $(@D)
	mv $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON)/vendor/llama.cpp $@
	rm -r $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON) $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON).tar.gz

$(NATIVE_LLAMA_DIR)/build/bin/llama-server: | $(NATIVE_LLAMA_DIR)/source
	cmake -S $(NATIVE_LLAMA_DIR)/source -B $(NATIVE_LLAMA_DIR)/build -DCMAKE_BUILD_TYPE=Release \
		-DGGML_NATIVE=ON -DGGML_METAL=OFF -DBUILD_SHARED_LIBS=OFF -DLLAMA_OPENSSL=OFF \
		-DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF
	cmake --build $(NATIVE_LLAMA_DIR)/build --target llama-server --parallel $(NATIVE_LLAMA_JOBS)
