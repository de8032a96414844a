SHELL := bash
PYTHON ?= python3
BIN := .venv/bin

# With ROS 2 sourced the workspace is an overlay; with the wheels it is installed into the venv.
ROS := $(if $(ROS_DISTRO),ros,wheels)
RUN := $(if $(ROS_DISTRO),source ros2_ws/install/local_setup.bash &&) PATH="$(CURDIR)/$(BIN):$$PATH"
READY := .venv/.ready-$(ROS)
SET_UP_FROM := pyproject.toml tools/set_up.py $(wildcard requirements/*.txt launch/*.py) \
	$(shell find ros2_ws/src ros2_ws/wheels_only -type f -not -name '*.pyc')

.PHONY: demo test setup lint pins

demo: $(READY)
	$(RUN) regrad-ros up --task retrieve

test: lint
	$(RUN) OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 pytest -n 2 --dist loadgroup

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): $(SET_UP_FROM)
	$(PYTHON) tools/set_up.py
	touch $@

# torch is left out, so that pip can choose the build that suits the machine. pyk4a builds only beside libk4a.
COMPILE := $(BIN)/uv pip compile --quiet --no-header --no-annotate --extra train --extra ray --extra realsense \
	--excludes requirements/torch.txt pyproject.toml requirements/development.in
pins: $(READY)
	$(COMPILE) requirements/wheels.in --python-version 3.11 -o requirements/wheels.txt
	$(COMPILE) requirements/sourced_ros.in --python-version 3.12 -o requirements/sourced_ros.txt
