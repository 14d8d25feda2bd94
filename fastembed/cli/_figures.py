"""How the commands make and save a figure."""

import os
from typing import Any

from fastembed._base import checks
from fastembed.files.streams import open_to_write


def blank(path: str, size: tuple[float, float]) -> Any:
    """Return a new figure, or fail before the work if it could not be saved under this name."""
    _format_of(path)
    return checks.optional_module("matplotlib.figure", "plot").Figure(size)


def save(figure: Any, path: str, dpi: int) -> None:
    # Journals refuse the Type 3 fonts that Matplotlib would put in a PDF.
    fonts = checks.optional_module("matplotlib", "plot").rc_context({"pdf.fonttype": 42})
    with fonts, open_to_write(path) as stream:
        figure.savefig(stream, format=_format_of(path), dpi=dpi, bbox_inches="tight")


def _format_of(path: str) -> str:
    if (suffix := os.path.splitext(path)[1][1:].lower()) not in ("png", "svg", "pdf"):
        raise ValueError(f"cannot tell the format of {path}; end it with .png or .svg, or .pdf")
    return suffix
