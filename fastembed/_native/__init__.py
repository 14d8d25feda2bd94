"""C routines for each instruction set, and the inline pieces that the kernels are made of."""

try:
    import fastembed._native.simd  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"fastembed's compiled parts are missing ({error}); if you are in its clone, leave that "
        "folder to use the installed copy, or run: pip install -e ."
    ) from None
