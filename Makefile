# Each target sets up what it needs in .venv.
#   make run [INPUT=path] [OUT=folder]   an inspector's report, of a rendered clip unless INPUT is given
#   make test                            lint, types and tests
#   make tools                           Helm, a Kubernetes API server, promtool, grpcurl and an RTSP server
#   make test-installs                   the wheel, with the newest and the oldest of everything
#   make test-gpu                        the TensorRT tests, on a machine with an NVIDIA GPU

# Taken literally and passed through the environment, so that any file name is safe.
override INPUT := $(value INPUT)
override OUT := $(or $(value OUT),out)
export INPUT OUT

PYTHON ?= python3 python3.12 python3.11
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test pytest test-installs test-gpu tools lint model-repository

run: .venv/server.installed
	@if [ -z "$$INPUT" ]; then \
		INPUT="$$OUT/rendered-pipe.mp4"; \
		echo "No INPUT was given, so this uses a rendered clip, not real footage." >&2; \
		[ -e "$$INPUT" ] || $(BIN)/sewerlens demo -- "$$INPUT" || exit; \
	fi; \
	case "$$INPUT" in "~/"*) INPUT="$$HOME/$${INPUT#??}";; esac; \
	name=$$(basename -- "$$(realpath -- "$$INPUT" 2>/dev/null || echo "$$INPUT")"); \
	$(BIN)/sewerlens inspect --out "$$OUT/$$name-report" -- "$$INPUT"

test: .venv/dev.installed
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

# Where Python may not write bytecode, each command and stage would compile the source again.
pytest: .venv/dev.installed
	@$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadgroup --no-loadscope-reorder \
		--max-worker-restart 0

test-installs: .venv/dev.installed .tools/newest/bin/python
	$(BIN)/python -m pytest -q --numprocesses 2 -m installs tests/test_wheel.py

test-gpu: .venv/dev.installed
	@$(INSTALL) --editable ".[tensorrt]"
	SEWERLENS_TEST_GPU=1 $(BIN)/python -m pytest -q -m gpu

tools: .tools/bin/helm .tools/bin/promtool .tools/bin/mediamtx .tools/bin/grpcurl

.tools/bin/helm:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.tools" --channel conda-forge \
		kubernetes-helm=4 kubernetes-server=1.34 kubernetes-client=1.34 etcd=3 docker-compose

.tools/bin/mediamtx .tools/bin/grpcurl: | .tools/bin/helm
	micromamba install --quiet --yes --prefix "$(realpath .tools)" --channel conda-forge $(@F)

.tools/newest/bin/python: | .tools/bin/helm
	micromamba create --quiet --yes --prefix "$(realpath .tools)/newest" --channel conda-forge python=3.14

# conda-forge's Prometheus lacks promtool. Installing Debian's package would start a service.
.tools/bin/promtool: | .tools/bin/helm
	cd .tools && apt-get download -qq prometheus && dpkg-deb --fsys-tarfile prometheus_*.deb \
		| tar -x --strip-components=2 ./usr/bin/promtool && rm prometheus_*.deb

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After a change to the starter or to the configs.
model-repository: .venv/server.installed
	$(BIN)/sewerlens export --cores 2 --out model_repository

# The embedded server needs Python 3.11 or 3.12. Where there is neither, uv fetches one.
$(BIN)/pip:
	@for python in $(PYTHON); do \
		if $$python -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])' 2>/dev/null; \
		then exec $$python -m venv .venv; fi; \
	done; \
	echo "Getting Python 3.12 through uv" >&2; \
	helper=$$(mktemp -d) && trap 'rm -r "$$helper"' EXIT \
		&& $(firstword $(PYTHON)) -m venv "$$helper" \
		&& "$$helper/bin/pip" install --quiet --disable-pip-version-check -c constraints.txt uv \
		&& "$$helper/bin/uv" venv --quiet --seed --python 3.12 .venv \
		|| { echo "SewerLens needs Python 3.11 or 3.12; name one with PYTHON=path." >&2; exit 1; }

.venv/server.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv" >&2
	@$(INSTALL) --editable ".[server]"
	@touch $@

# The reference YOLOX comes without its dependencies, which are for its own training and export.
.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing PyTorch and the test tools into .venv" >&2
	@$(INSTALL) --editable ".[dev]"
	@$(INSTALL) --no-deps pixeltable-yolox
	@touch $@ .venv/server.installed
