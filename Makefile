PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint install lite web

demo: $(INSTALLED)
	$(BIN)/mmslr demo

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED)

# Python compiles a module when it is first used. Most never are, which spares 120 MB.
lite:
	$(PYTHON) -m venv .venv-lite
	.venv-lite/bin/pip install --no-compile ./tools/lite

# What the example page loads from the internet, for its tests. They are skipped without it.
# MediaPipe's wheel is only an archive of networks here, so any platform will do.
web: $(INSTALLED)
	npm install --prefix .venv/web --ignore-scripts --no-audit --no-fund \
		onnxruntime-web@1.31.1 @mediapipe/tasks-vision@0.10.32
	$(BIN)/pip download --quiet --dest .venv/web mediapipe==0.10.21 --no-deps \
		--only-binary=:all: --platform=manylinux_2_28_x86_64 --python-version=3.11

# mmpose and mmdet list dependencies that no longer build. The mmpose extra has their real ones.
# pyctcdecode, which a benchmark compares with, would take numpy back to version 1.
# MMCV and MMAction2 each bring an OpenCV, into one folder. MMAction2's has more, so it goes in last.
$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e ".[dev]"
	$(BIN)/pip install --no-deps mmpose==1.3.2 mmdet==3.3.0 pyctcdecode==0.5.0
	$(BIN)/pip install --no-deps --force-reinstall $$($(BIN)/pip freeze | grep ^opencv-contrib-python=)
	touch $@
