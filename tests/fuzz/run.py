"""Fuzz one parser with atheris. `make fuzz` runs this on a build with AddressSanitizer."""

import argparse
import os
import signal
import sys
import time
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fastembed"]):
    import fastembed  # noqa: F401
import parsers

HANG_SECONDS = 20


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parser", choices=parsers.PARSERS)
    arguments.add_argument("folder", type=Path, help="keeps the inputs, and any that fails")
    arguments.add_argument("--seconds", type=float, default=600, help="of processor time")
    arguments.add_argument("--seed", type=int, default=1)
    options = arguments.parse_args()
    stem = options.folder / options.parser
    stem.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(parsers.PARSERS[options.parser].samples()):
        (stem / f"sample{number}").write_bytes(sample)
    end, runs = time.process_time() + options.seconds, 0

    def try_input(data):
        nonlocal runs
        # Processor time, so that a busy machine looks like no hang. libFuzzer saves on an abort.
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        parsers.check(options.parser, data, stem.with_suffix(".file"))
        runs += 1
        if time.process_time() > end:
            print(f"{options.parser}: no fault in {runs:,} inputs", flush=True)
            os._exit(0)

    signal.signal(signal.SIGPROF, lambda *_: os.abort())
    flags = f"-seed={options.seed}", f"-artifact_prefix={stem}-", "-max_len=8192", "-verbosity=0"
    atheris.Setup([sys.argv[0], str(stem), *flags, "-malloc_limit_mb=1024"], try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
