SHELL := bash
# What to install beside the runtime: any of sim, train, pusht, sweep, benchmarks and gpu.
# `make setup EXTRAS=` is enough on a robot.
EXTRAS ?= sim train pusht sweep
IN_ENV := source scripts/env.sh &&
# The ROS 2 wheels lack tf2_msgs and control_msgs, so with those the few types that are used are built too.
STAND_INS = $$(grep -q '"ros_python": null' .venv/plangan.json && echo tests/interfaces)
BUILD = colcon --log-level error build --symlink-install --base-paths . $(STAND_INS)
LINT := ruff check . && ruff format --check . && mypy && lint-imports
FOR_TESTS := sim train pusht sweep dev

.PHONY: demo venv setup test lint lock clean

demo: override EXTRAS += sim
demo: setup
	$(IN_ENV) python -m plangan_ros.demo

venv:
	python3 scripts/make_venv.py $(sort $(EXTRAS))

setup: venv
	$(IN_ENV) $(BUILD)

# The build and the types take about as long as each other, so they go side by side.
test: override EXTRAS += $(FOR_TESTS)
test: venv
	$(IN_ENV) { $(LINT) & $(BUILD); built=$$?; wait $$! && exit $$built; }
	$(IN_ENV) colcon test --event-handlers console_direct+ --return-code-on-test-failure --ctest-args -j3
	$(IN_ENV) colcon test-result --verbose

lint: override EXTRAS += $(FOR_TESTS)
lint: venv
	$(IN_ENV) $(LINT)

# Needs uv. There is one lock for each NumPy major, because a sourced ROS 2 decides which is used.
lock:
	for major in 1 2; do \
	  echo "numpy==$$major.*; python_version < '3.13'" | uv pip compile pyproject.toml --constraints - --quiet --universal --python-version 3.10 \
	    --extra cpu --extra benchmarks --extra dev --no-annotate --no-header \
	    | grep -Ev '^(cuda-|nvidia-|triton|setuptools)' > requirements/lock-numpy$$major.txt; \
	done

clean:
	rm -rf .venv build install log
