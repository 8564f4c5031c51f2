# Every distinct set of these flags rebuilds all C and C++ code, so there is one set for every target.
# The engine gets its vector instructions from them alone.

# ARCH is the oldest processor that the binary must run on.
ARCH ?= native

ifeq ($(filter arm64 aarch64,$(shell uname -m)),)
VECTOR_FLAGS := -march=$(ARCH)
else
VECTOR_FLAGS := -mcpu=$(ARCH)
endif

# GCC 12 sees overflows in llama.cpp that are none, and Clang does not know that warning.
QUIET_FLAGS := -Wno-stringop-overflow -Wno-unknown-warning-option

export CGO_ENABLED := 1
export CGO_CFLAGS := -O3 $(VECTOR_FLAGS) $(QUIET_FLAGS)
export CGO_CXXFLAGS := -O3 $(VECTOR_FLAGS) $(QUIET_FLAGS)
# Without paths in the cache keys, a second checkout builds from the first one's cache.
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath
