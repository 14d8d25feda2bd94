"""Sphinx's settings for `make docs`. The README is the site's first page."""

import inspect
import re
import runpy
import shutil
from pathlib import Path
from typing import Any

from fastembed import __version__

project, release, html_title = "fastembed", __version__, "fastembed"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc, include_patterns = "README", ["README.md", "CHANGELOG.md", "docs/*.md"]
html_theme, html_show_copyright, html_copy_source = "furo", False, False
myst_heading_anchors, default_role = 3, "code"
autodoc_typehints, autodoc_preserve_defaults = "none", True
napoleon_google_docstring, napoleon_use_param = False, False
napoleon_custom_sections = [("Attributes", "params_style")]
add_module_names, toc_object_entries_show_parents = False, "hide"
python_maximum_signature_line_length = 200

_PUBLIC = runpy.run_path(str(Path(__file__).with_name("public.py")))


def _contents(readme: str) -> str:
    """The side bar follows the README's tables of pages."""
    trees = []
    for title, table in re.findall(r"^\| (\w[\w ]*) \| Subject \|\n((?:\|.*\n)+)", readme, re.M):
        pages = "\n".join(re.findall(r"^\| \[.*?\]\((.*?)\)", table, re.M))
        trees.append(f"```{{toctree}}\n:hidden:\n:caption: {title}\n\n{pages}\n```")
    return "\n\n".join(trees)


def _reference() -> str:
    places, sections = _PUBLIC["places"](), {}
    described = set(filter(inspect.isclass, places))
    for thing, (module, name) in places.items():
        entry = f".. auto{'class' if thing in described else 'function'}:: {module}.{name}\n"
        if thing in described:
            for parent in [base for base in thing.__mro__[1:] if base in described][:1]:
                entry += f"\n   It also has the members of :class:`~{'.'.join(places[parent])}`.\n"
            for member, value in _PUBLIC["members_of"](thing, described):
                kind = "method" if callable(value) else "property"
                entry += f"\n   .. auto{kind}:: {member}\n"
        sections.setdefault(module, []).append(f"```{{eval-rst}}\n{entry}```")
    return "\n\n".join(f"## {name}\n\n" + "\n\n".join(parts) for name, parts in sections.items())


def _complete(app: Any, page: str, source: list[str]) -> None:
    source[0] = source[0].replace("```output\n", "```text\n")
    if page == root_doc:
        source[0] += "\n" + _contents(source[0])
    elif page == "docs/reference":
        source[0] += "\n" + _reference()


def _add_index(app: Any, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Any) -> None:
    app.connect("source-read", _complete)
    app.connect("build-finished", _add_index)
