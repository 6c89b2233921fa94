"""The commands that each run one of `Robot`'s jobs, and print how it ended."""

from __future__ import annotations

import argparse
import json
import sys

from cggt_robot.client.robot import Robot
from cggt_robot.jobs.results import ClearResult, PickResult
from cggt_robot.status.selections import SeenObject
from policy_core.errors import CggtError
from policy_core.geometry.region import Region


def run(options: argparse.Namespace) -> None:
    def show(stage: str) -> None:
        if sys.stderr.isatty():
            print(f"{stage}...", file=sys.stderr)

    corners = getattr(options, "region", None)
    if corners and (corners[0] == corners[2] or corners[1] == corners[3]):
        raise CggtError("--region needs two opposite corners of a box, which differ in x and in y")
    region = Region.box(corners[:2], corners[2:]) if corners else None
    with Robot(options.namespace, on_stage=show) as robot:
        match options.command:
            case "objects":
                _list(robot.objects(region), options.json)
            case "use":
                robot.use(options.checkpoint)
                print(f"using {options.checkpoint}")
            case "clear":
                _report(robot.clear(options.into, region))
            case "pick":
                _report(robot.pick(options.target, options.place, into=options.into))
            case "place":
                _report(robot.place(options.at, into=options.into))
            case "resume":
                _report(robot.resume())


def _list(objects: list[SeenObject], as_json: bool) -> None:
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in objects]))
        return
    for each in objects:
        print(f"{each.id}: {each}" + f", which cannot be picked: {each.reason}" * bool(each.reason))
    if not objects:
        print("the camera sees no object")


def _report(result: PickResult | ClearResult) -> None:
    if not result:
        raise CggtError(str(result))
    print(result)
