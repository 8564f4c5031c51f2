# Every distinct set of these flags rebuilds all C and C++ code, so there is one set for every target.
# llama.cpp gets its vector instructions from them alone. Our own kernels do not depend on them.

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
# The C code that must be fast asks for -O3 itself. SQLite compiles far sooner without it.
export CGO_CFLAGS := -O2 $(VECTOR_FLAGS) $(QUIET_FLAGS)
export CGO_CXXFLAGS := -O3 $(VECTOR_FLAGS) $(QUIET_FLAGS)
# Without paths in the cache keys, a second checkout builds from the first one's cache.
# Stack traces and profiles need no DWARF, and a debugger makes a build of its own.
BUILD_FLAGS := -trimpath -gcflags=all=-dwarf=false -ldflags=-w
export GOFLAGS := $(filter-out $(BUILD_FLAGS),$(shell go env GOFLAGS)) $(BUILD_FLAGS)
