# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(wildcard $(addprefix fastembed/,*.pyx */*.pyx */*.pxd _native/*.c _native/*.h))

.PHONY: demo test lint peers clean

# Through the environment, so that the shell never parses the file's name.
demo: export DEMO_CORPUS := $(value CORPUS)
demo: .venv/built
	$(BIN)/fastembed demo $${DEMO_CORPUS:+-- "$$DEMO_CORPUS"}

test: .venv/built .venv/extra-test
	$(BIN)/python -m pytest -q

lint: .venv/built .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" $(BIN)/cython-lint $(filter %.pyx %.pxd,$(NATIVE))
	$(BIN)/mypy

# gensim, for the benchmarks and for the tests that compare with it.
peers: .venv/built .venv/extra-peers

clean:
	rm -rf .venv build dist *.egg-info fastembed/*.so fastembed/*/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

# `pip install -e ".[extra]"` would compile everything again.
.venv/extra-%: pyproject.toml | .venv/built
	$(BIN)/python -c "from importlib.metadata import requires; \
	print(*(r.split(';')[0] for r in requires('fastembed-train') if '\"$*\"' in r), sep='\n')" > $@.txt
	$(BIN)/python -m pip install -q -r $@.txt
	touch $@
