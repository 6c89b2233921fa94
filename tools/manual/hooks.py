"""MkDocs's hooks. The pages also read well in the repository, so their links are relative to it."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

from benchmarks.pages import DOCS, filled
from tools.manual import references

_FROM_ROOT = {"index.md": DOCS.parent / "README.md", "changelog.md": DOCS.parent / "CHANGELOG.md"}
_GENERATED = {"reference/commands.md": references.commands, "reference/api.md": references.api}


def on_files(files: Files, config: Any) -> Files:
    for page, file in _FROM_ROOT.items():
        files.append(File.generated(config, page, content=file.read_text()))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    name = page.file.src_uri
    if name in _GENERATED:
        return filled(
            markdown.partition("\n")[0] + "\n\n<!-- all -->\n<!-- end -->",
            {"all": _GENERATED[name]()},
        )
    folder = _FROM_ROOT.get(name, DOCS / name).parent
    return re.sub(
        r"\[([^]]*)]\((?!http)([^)#]+)(#[^)]*)?\)", lambda m: _link(m, folder, name), markdown
    )


def _link(found: re.Match[str], folder: Path, page: str) -> str:
    """The site does not hold the source, so a link to it becomes its path."""
    words, target, anchor = found[1], (folder / found[2]).resolve(), found[3] or ""
    target = next((DOCS / name for name, file in _FROM_ROOT.items() if file == target), target)
    if target.is_relative_to(DOCS):
        return f"[{words}]({os.path.relpath(target, (DOCS / page).parent)}{anchor})"
    if not target.exists():
        logging.getLogger("mkdocs").warning("%s links to %s, which is missing", page, found[2])
    path = os.path.relpath(target, DOCS.parent)
    return f"`{path}`" if path.endswith(words.strip("`/")) else f"{words} (`{path}`)"
