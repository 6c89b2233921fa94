PYTHON ?= python3
BIN := .venv/bin
JAZZY := .venv-jazzy

# A sourced ROS brings its own rclpy, so the community wheels stay out. See docs/how-to/install.md.
ifndef ROS_DISTRO
EXTRAS ?= all,dev
else ifneq ($(filter test,$(MAKECMDGOALS)),)
EXTRAS ?= sim,crl,ray,dev
else
EXTRAS ?= demo,crl,ray,dev
endif

.PHONY: test-model demo docs test test-slow test-jazzy lint bench workspace setup setup-jazzy test-packages

demo: setup
	$(BIN)/cggt-demo --checkpoint Pick --episodes 5 --seed $$(date +%s)

test: setup test-packages test-model
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

test-slow: setup test-packages
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m slow

# What a robot's computer has: the Python and the numpy of apt's Jazzy, and no simulator.
test-jazzy: setup-jazzy test-packages
	$(JAZZY)/bin/pytest -p no:cacheprovider tests/robot \
		-k "not (sim- or colcon or without_our_packages or no_sequence)" \
		$(patsubst %,--ignore tests/robot/test_%.py,bringup install supervisor watchdog) \
		$(patsubst %,tests/core/test_%.py,bags cell fit free_views policy)

docs: setup
	$(BIN)/python -m tools.manual.codes
	$(BIN)/python -m benchmarks.headline
	$(BIN)/python -m mkdocs build

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m mkdocs build

bench: setup
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.updates

workspace: setup
	tools/workspace

setup:
	@PYTHON=$(PYTHON) EXTRAS="$(EXTRAS)" LIBFRANKA=$(LIBFRANKA) tools/environment

setup-jazzy: $(JAZZY)/installed

test-packages:
	@PYTHON=$(PYTHON) tools/system-packages --test

# One test names objects in words, and may run without a network.
test-model: setup
	@$(BIN)/python -c 'from policy_core.pick import terms; from policy_core.pick.words.siglip import Siglip; Siglip(terms.USUAL_MODEL)'

# conda-forge's torch is a CPU build, a tenth the size of pip's.
$(JAZZY)/bin/python:
	micromamba create --quiet --yes --prefix $(CURDIR)/$(JAZZY) --channel conda-forge \
		python=3.12 pip numpy=1.26 pytorch-cpu=$(shell sed -n 's/^torch==//p' constraints.txt)

$(JAZZY)/installed: $(JAZZY)/bin/python pyproject.toml constraints.txt constraints-ros.txt
	tools/pins >$(JAZZY)/constraints.txt
	$(JAZZY)/bin/pip install --quiet --disable-pip-version-check -c $(JAZZY)/constraints.txt \
		-e '.[robot,ros-wheels]' pytest pytest-xdist hypothesis
	touch $@
