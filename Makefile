# Everything happens in a virtual environment: .venv, or the ready one that VENV names.
PYTHON ?= python3
BUILD ?= build
CMAKE_OPTIONS ?= -DACLSHIM_WERROR=ON

ifndef VENV
VENV := .venv
needs = $(VENV)/$(1).installed
endif
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: build demo test bench clean

build: $(BUILD)/build.ninja
	@cmake --build $(BUILD)

demo: build
	@python -m aclshim demo

test: build $(call needs,test)
	python -m pytest $(ARGS)

bench: build $(call needs,test)
	python -m benchmarks $(ARGS)

clean:
	rm -rf $(BUILD) aclshim/toolkit aclshim/_generated

$(BUILD)/build.ninja: | $(call needs,build)
	cmake -S . -B $(BUILD) -G Ninja -DPython_EXECUTABLE="$(BIN)/python" \
	    -DACLSHIM_PACKAGE_DIR="$(CURDIR)/aclshim" $(CMAKE_OPTIONS)
