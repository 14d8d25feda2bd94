"""C routines for each instruction set, and the inline pieces that the kernels are made of."""

from importlib.util import find_spec

if find_spec(f"{__name__}.simd") is None:
    raise ImportError(
        "this copy of fastembed is not compiled; if you are in its clone, leave that folder to use "
        "the installed one, or run: pip install -e ."
    )
