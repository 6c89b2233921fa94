"""Puts tables made from raw results into a page, between its markers."""

import re
from pathlib import Path

from policy_core.io.files import write_atomically

DOCS = Path(__file__).parents[1] / "docs"


def fill(page: str, tables: dict[str, str]) -> None:
    """A table named NAME goes between `<!-- NAME -->` and `<!-- end -->`."""
    text = re.sub(
        r"<!-- (?!end)(\S+) -->\n.*?<!-- end -->",
        lambda found: f"<!-- {found[1]} -->\n{tables[found[1]]}\n<!-- end -->",
        (DOCS / page).read_text(),
        flags=re.DOTALL,
    )
    write_atomically(DOCS / page, text)
