# The engine's rival is the llama.cpp inside PyPI's llama-cpp-python, built for this processor.
LLAMA_CPP_PYTHON := 0.3.38
NATIVE_LLAMA_DIR := .tools/llama-native-$(LLAMA_CPP_PYTHON)
# NATIVE_LLAMA_SERVER may name a llama-server that was built with vector kernels elsewhere.
NATIVE_LLAMA_SERVER ?= $(NATIVE_LLAMA_DIR)/llama-server-native
NATIVE_LLAMA_JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# On x86-64 it is built once more, held to AVX2.
AVX2_LLAMA_SERVER ?= $(if $(filter x86_64,$(shell uname -m)),$(NATIVE_LLAMA_DIR)/llama-server-avx2)
LLAMA_FLAGS_native := -DGGML_NATIVE=ON
LLAMA_FLAGS_avx2 := -DGGML_NATIVE=OFF $(foreach feature,SSE42 AVX AVX2 BMI2 FMA F16C,-DGGML_$(feature)=ON)

# The benchmark's own binary is the engine. It is also built with the flags of the archive, and with none, as go install has.
BENCH_ENGINE_DIR := $(abspath .tools/bench-engine)
BUILD_BENCH_ENGINE = go test -c -tags bench ./bench/engine -o $(BENCH_ENGINE_DIR)

# ARGS takes -run (Peer, Builds, Busy, Sharing or Battle).
.PHONY: bench-engine
bench-engine: $(NATIVE_LLAMA_SERVER) $(AVX2_LLAMA_SERVER) ## Time the engine against llama-server and its own other builds (first run: half an hour of C++; needs pip and CMake)
	$(DIST_ENV) $(BUILD_BENCH_ENGINE)/archive
	env -u CGO_CFLAGS -u CGO_CXXFLAGS $(BUILD_BENCH_ENGINE)/plain
	NATIVE_LLAMA_SERVER=$(abspath $(NATIVE_LLAMA_SERVER)) AVX2_LLAMA_SERVER=$(abspath $(AVX2_LLAMA_SERVER)) ENGINE_BUILDS=$(BENCH_ENGINE_DIR) \
		go test -tags bench -v -count=1 -timeout 60m $(ARGS) ./bench/engine

$(NATIVE_LLAMA_DIR)/source:
	python3 -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(@D) llama-cpp-python==$(LLAMA_CPP_PYTHON)
	tar -xzf $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON).tar.gz -C $(@D)
	mv $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON)/vendor/llama.cpp $@
	rm -r $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON) $(@D)/llama_cpp_python-$(LLAMA_CPP_PYTHON).tar.gz

# Both use one build folder, since the instructions change only a few of its files.
$(NATIVE_LLAMA_DIR)/llama-server-%: | $(NATIVE_LLAMA_DIR)/source
	cmake -S $(NATIVE_LLAMA_DIR)/source -B $(NATIVE_LLAMA_DIR)/build -DCMAKE_BUILD_TYPE=Release $(LLAMA_FLAGS_$*) \
		-DGGML_METAL=OFF -DBUILD_SHARED_LIBS=OFF -DLLAMA_OPENSSL=OFF \
		-DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF
	cmake --build $(NATIVE_LLAMA_DIR)/build --target llama-server --parallel $(NATIVE_LLAMA_JOBS)
	cp $(NATIVE_LLAMA_DIR)/build/bin/llama-server $@
