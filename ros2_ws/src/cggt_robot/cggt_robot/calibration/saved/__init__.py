"""Finds the transforms in a file that another tool saved. Nothing in a file is ever run."""

from __future__ import annotations

import re
from pathlib import Path

from cggt_robot.calibration.saved import arrays, documents, publishers
from cggt_robot.calibration.saved.transform import Transform
from policy_core.errors import InputError
from policy_core.io.yaml_files import read_text

__all__ = ["Transform", "read_transforms"]

MAX_TRANSFORMS = 64


def read_transforms(path: Path) -> list[Transform]:
    """In place of a path, a `static_transform_publisher` command may be given itself."""
    found = _read(path)
    if not found:
        raise InputError(
            f"{path} holds no transform: expected a 4x4 matrix, a translation with a rotation, "
            f"or the arguments of {publishers.PROGRAM}"
        )
    if len(found) > MAX_TRANSFORMS:
        raise InputError(f"{path} holds more transforms than the limit of {MAX_TRANSFORMS}")
    return found


def _read(path: Path) -> list[Transform]:
    if re.search(rf"{publishers.PROGRAM}( +\S+){{4}}", str(path)):
        return publishers.in_shell(str(path), "the command")
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return documents.in_tree(arrays.load(path), path)
    if suffix in (".pkl", ".pickle"):
        raise InputError(f"{path} is a pickle, which could run code. Save it with numpy.savetxt")
    text = read_text(path)
    if text.lstrip().startswith("<"):
        root = documents.parse_xml(text, path)
        return publishers.in_xml(root, path) or documents.in_tree(documents.xml_tree(root), path)
    if suffix in (".json", ".yaml", ".yml", ".calib"):
        return documents.in_tree(documents.parse(text, path), path)
    if re.search(rf"executable\s*=\s*['\"]{publishers.PROGRAM}", text):
        return publishers.in_python(text, path)
    if found := publishers.in_shell(text, path):
        return found
    try:
        tree = documents.parse(text, path)
    except InputError:
        tree = None  # Printed matrices are seldom valid YAML.
    named = documents.in_tree(tree, path) if isinstance(tree, dict) else []
    return named or documents.in_tree(arrays.printed(text), path)
