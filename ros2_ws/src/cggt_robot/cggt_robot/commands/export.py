"""`cggt-robot export`: bags as a LeRobot data set."""

from __future__ import annotations

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

from policy_core.errors import InputError
from policy_core.pick.request import Words
from policy_core.recordings.folders import find_bags
from policy_core.recordings.lerobot import LeRobotWriter
from policy_core.recordings.selections import Selections
from policy_core.recordings.steps import Recording, Step

_WORDS = {
    "Lift": "lift the cube",
    "Stack": "stack the small cube on the large one",
    "NutAssemblyRound": "put the round nut on the round peg",
    "NutAssemblySquare": "put the square nut on the square peg",
    "Pick": "pick up the selected object",
} | {
    f"PickPlace{item.title()}": f"put the {item} in its bin"
    for item in ("can", "bread", "cereal", "milk")
}


def run(options: argparse.Namespace) -> None:
    """The folder takes its name only once it is whole."""
    out: Path = options.lerobot
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} is not empty. Choose another folder")
    recordings = [Recording(bag, options.camera) for bag in find_bags(options.bags)]
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.partial", dir=out.parent) as partial:
        writer = LeRobotWriter(folder := Path(partial, out.name))
        for recording in recordings:
            before = writer.frames
            try:
                for words, steps in _episodes(recording):
                    writer.add_episode(steps, options.task or words)
                if writer.frames == before:
                    raise InputError("none of its frames has an action and the arm's state")
            except InputError as error:
                raise InputError(f"cannot export {recording.bag}: {error}") from None
        writer.close(recordings[0].cell.robot if recordings[0].cell else None)
        folder.rename(out)
    print(f"{len(writer.episodes)} episode(s) of {writer.frames} frames in all: {out}")


def _episodes(recording: Recording) -> Iterator[tuple[str, Iterator[Step]]]:
    task, selections = recording.policy.get("task", ""), Selections.of(recording.bag)
    for _, steps in itertools.groupby(recording.steps(), lambda step: step.episode):
        first, words = next(steps), _WORDS.get(task, task or "an unnamed task")
        target = selections.changes and selections.at(first.frame.stamp_ns).request.target
        words = f"pick up {target.words}" if isinstance(target, Words) else words
        yield words, itertools.chain([first], steps)  # noqa: B031
