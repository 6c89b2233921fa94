"""From the files and folders that a user names to the bags in them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from policy_core.errors import InputError
from policy_core.io.bag_storage import is_bag

MOST_BAGS = 2000


def find_bags(names: Iterable[str | Path]) -> list[Path]:
    """Each name is a bag, or a folder of them such as `cggt-robot trials` writes."""
    bags: dict[Path, Path] = {}
    for path in (Path(name).expanduser() for name in names):
        if not path.exists():
            raise InputError(f"there are no recordings at {path}")
        inside = sorted(filter(is_bag, path.glob("[!.]*"))) if path.is_dir() else []
        if not (found := [path] if is_bag(path) or path.is_file() else inside):
            raise InputError(f"{path} is no ROS 2 bag, and holds none")
        bags |= {each.resolve(): each for each in found}
    if len(bags) > MOST_BAGS:
        raise InputError(f"these are {len(bags)} bags, past the limit of {MOST_BAGS}")
    return list(bags.values())
