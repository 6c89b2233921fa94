"""The troubleshooting tables, from the comments and docstrings of the two enums of codes."""

import inspect
import re

from benchmarks.pages import fill
from cggt_robot.status.codes import Code
from policy_core import Reason
from sim_training.studies.report.pages import table

PAGE = "troubleshooting.md"
_ENTRY = re.compile(r'(\w+) = (?:enum\.)?auto\(\)\s+"""(.*?)Remedy:(.*?)"""', re.DOTALL)


def tables() -> dict[str, str]:
    parts = []
    for source in map(inspect.getsource, (Code, Reason)):
        for section in re.split(r"^    # ", source, flags=re.MULTILINE)[1:]:
            rows = [
                [f"`{name.lower()}`", " ".join(when.split()), " ".join(remedy.split())]
                for name, when, remedy in _ENTRY.findall(section)
            ]
            heading = section.partition("\n")[0]
            parts.append(f"## {heading}\n\n{table(['Code', 'When', 'What to do'], rows)}")
    return {"codes": "\n\n".join(parts)}


if __name__ == "__main__":
    fill(PAGE, tables())
