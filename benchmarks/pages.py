"""Puts tables made from raw results into a page, between its markers."""

import re
from pathlib import Path

from policy_core.io.files import write_atomically

DOCS = Path(__file__).parents[1] / "docs"


def filled(text: str, tables: dict[str, str]) -> str:
    """A table named NAME goes between `<!-- NAME -->` and `<!-- end -->`."""
    return re.sub(
        r"<!-- (?!end)(\S+) -->\n.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n\n{tables[found[1]]}\n\n<!-- end -->",
        text,
        flags=re.DOTALL,
    )


def fill(page: str, tables: dict[str, str]) -> None:
    write_atomically(DOCS / page, filled((DOCS / page).read_text(), tables))
