"""The manual agrees with the code and with the raw results. `make docs` brings it up to date."""

import re

import pytest

from benchmarks import headline
from benchmarks.pages import DOCS, filled
from cggt_robot.status.codes import Code
from policy_core import Reason
from tools.manual import codes

PAGES = [DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
OUR_OWN_WORDS = (
    "things?|looks?|errands?|gaze|recollection|verdicts?|situations?|moments?|stills|alignment|"
    "grounding|reaches|cooling|blend|spring|dialler|company|spread"
)


def test_the_figures_and_the_codes_are_current():
    for page, tables in (headline.pages() | {codes.PAGE: codes.tables()}).items():
        text = (DOCS / page).read_text()
        assert all(f"<!-- {name} -->" in text for name in tables), page
        assert filled(text, tables) == text, page


def test_every_code_has_a_remedy():
    listed = re.findall(r"^\| `(\w+)` \| \S.* \| \S.* \|$", codes.tables()["codes"], re.MULTILINE)
    assert sorted(listed) == sorted([*(set(Code) - {Code.NONE, Code.OTHER}), *Reason])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(DOCS.parent)))
def test_a_page_uses_the_fields_words_and_heeds_every_doubt(page):
    text = page.read_text()
    prose = re.sub(r"```.*?```|`[^`]*`|]\([^)]*\)", "", text, flags=re.DOTALL)
    assert re.findall(rf".*(?<![-\w])(?:{OUR_OWN_WORDS})(?![-\w]).*", prose, re.IGNORECASE) == []
    for block in re.findall(r"```python(.*?)```", text, re.DOTALL):
        if re.search(r"(policy|controller)\.step\(", block):
            assert re.search(r"if (out|command)\.doubt", block)
