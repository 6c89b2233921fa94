PYTHON ?= python3
BIN := .venv/bin

# A sourced ROS brings its own rclpy, so the community wheels stay out.
ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
EXTRAS ?= sim,crl,ray,dev
else
EXTRAS ?= all,dev
endif

.PHONY: demo test lint bench workspace setup test-packages

demo: setup
	$(BIN)/cggt-demo

test: setup test-packages
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.updates

workspace: setup
	cd ros2_ws && ../$(BIN)/python -m colcon build

setup: .venv/installed

test-packages:
	@PYTHON=$(PYTHON) tools/system-packages --test

.venv/installed: pyproject.toml constraints.txt
	@PYTHON=$(PYTHON) tools/system-packages
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "error: cggt needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@
