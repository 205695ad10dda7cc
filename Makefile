PYTHON ?= python3
DEVICE ?= cuda
VENV := .venv
BIN := $(VENV)/bin
OLDEST := $(abspath $(VENV))/oldest
ON_OLDEST := tests/pipeline/test_batching.py tests/training/test_resuming.py tests/training/test_trainer_flags.py \
	tests/training/test_runs.py::test_early_stopping \
	tests/training/test_training.py::test_pretraining_streams_a_data_set_and_starts_from_an_encoders_embeddings

.PHONY: demo test test-oldest check-gpu lint install

demo: install
	$(BIN)/symneural demo --output_dir demo-model --overwrite_output_dir

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# First a checkpoint goes from the pinned libraries to the oldest and back. Then the package itself runs on those.
test-oldest: $(OLDEST)/.installed
	SYMNEURAL_OLD_TRANSFORMERS=$(OLDEST) $(BIN)/pytest tests/hub/test_sharing.py -k lowest_transformers_loads
	PYTHONPATH=$(OLDEST) PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest $(ON_OLDEST)

check-gpu: install
	PYTHONPATH=tests $(BIN)/python tests/devices/check_gpu.py $(DEVICE)
	SYMNEURAL_DEVICE=$(DEVICE) $(BIN)/pytest tests/devices/test_second_device.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed

$(VENV)/.installed: setup.py requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@

$(OLDEST)/.installed: requirements-oldest.txt | install
	rm -rf $(OLDEST)
	$(BIN)/pip install --quiet --no-deps --target $(OLDEST) --requirement requirements-oldest.txt
	touch $@
