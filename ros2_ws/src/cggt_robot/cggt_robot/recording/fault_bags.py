"""Keeps the bags that the graph saves on a fault within a budget, and deletes no others.

A name cannot tell such a bag from a user's. So each gets a receipt, which lists its path and its
files as they were saved. A bag that has been moved, copied or changed no longer matches it.
"""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from policy_core.errors import CggtError
from policy_core.io.files import write_atomically

BUDGET_BYTES = 5 * 2**30
LEAST_FREE_BYTES = 2**30
_RECEIPT = ".deletable.json"


class FaultBags:
    def __init__(self, folder: Path, budget_bytes: int = BUDGET_BYTES) -> None:
        self._folder, self._budget_bytes = folder, budget_bytes

    def make_room(self, needed_bytes: int) -> None:
        """Delete the oldest bags until a new one fits, or none if it would not fit even then."""
        bags = self._deletable()
        if self._free_bytes() + sum(bags.values()) < needed_bytes:
            raise CggtError(f"the disk of {self._folder} is full")
        for bag in bags:
            if self._free_bytes() >= needed_bytes:
                return
            _delete(bag)

    def add(self, newest: Path) -> None:
        """Count a bag that was just saved, and delete older ones that no longer have room."""
        write_atomically(newest / _RECEIPT, _receipt(newest))
        bags = self._deletable()
        total = sum(bags.values())
        for bag, size in bags.items():
            is_over = total > self._budget_bytes or self._free_bytes() < LEAST_FREE_BYTES
            if is_over and bag != newest:
                _delete(bag)
                total -= size

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def _deletable(self) -> dict[Path, int]:
        """Each with its bytes, the oldest first."""
        found = []
        for receipt in self._folder.glob(f"fault-*/{_RECEIPT}"):
            bag = receipt.parent
            try:
                if receipt.read_bytes() == _receipt(bag):
                    size = sum(file.stat().st_size for file in bag.iterdir())
                    found.append((receipt.stat().st_mtime_ns, bag, size))
            except OSError:
                continue  # Another user's, or another graph has just deleted it.
        return {bag: size for _, bag, size in sorted(found)}


def _receipt(bag: Path) -> bytes:
    """No copy, not even by `cp -a`, keeps a file's inode and change time."""
    states = {file.name: file.lstat() for file in sorted(bag.iterdir()) if file.name != _RECEIPT}
    files = {name: (s.st_size, s.st_ino, s.st_ctime_ns) for name, s in states.items()}
    return json.dumps({"path": str(bag.parent.resolve() / bag.name), "files": files}).encode()


def _delete(bag: Path) -> None:
    shutil.rmtree(bag, ignore_errors=True)  # One that cannot go must not cost us the newest.
