"""The `cggt-demo` command."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import itertools
import json
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cggt_robot.launching.graph import NodeSpec, recorder_node, view_node
from cggt_robot.names import VIEW_PORT
from cggt_robot.status.codes import Mode
from cggt_sim.graph import sim_graph
from cggt_sim.plants import DEFAULT_PLANT, PLANTS
from policy_core.arguments import within
from policy_core.errors import InputError, run_command
from policy_core.intervals import describe_rate
from policy_core.io.checkpoint import Checkpoint
from policy_core.io.files import locked_folder
from policy_core.runtime.parts import policy_class
from sim_training.pick.objects import GOALS, SCENES
from sim_training.pick.options import SCENE_HELP

if TYPE_CHECKING:
    from cggt_sim.episodes import EpisodeResult, Operator
    from cggt_sim.video import Video

_REFUSAL_FRAMES = 40


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cggt-demo", description="Run a checkpoint through the ROS 2 graph, on this machine alone."
    )
    add = parser.add_argument
    add("--checkpoint", help="a file, a run folder or a task (default: Lift, or Pick with --idle)")
    add("--idle", action="store_true", help="run no episodes: start the live view, and wait")
    add("--port", type=within(int, 0, 2**16 - 1), default=VIEW_PORT, help="the live view's port")
    add(
        "--arm",
        type=str.lower,
        choices=("sim", "franky"),
        default="sim",
        help="franky drives franky-sim's FR3",
    )
    add(
        "--plant",
        type=str.lower,
        choices=PLANTS,
        default=DEFAULT_PLANT,
        help="the franky arm's friction, rotors and payload. random draws them from the seed",
    )
    add("--episodes", type=within(int, 1, 10_000), default=10, help="how many to run (default 10)")
    add("--out", type=Path, default=Path("demo"), metavar="DIR", help="for the video and the logs")
    add("--json", action="store_true", help="print one JSON object")
    add("--cell", default="", metavar="FILE", help="default: the cell that the checkpoint expects")
    add(
        "--spawn",
        type=within(float, 0, 0.12),
        default=0.1,
        metavar="METRES",
        help="how far from the table's centre objects start (default 0.1)",
    )
    add("--seed", type=within(int, 0, 2**31), default=0, help="the first episode's seed")
    add("--realtime", action="store_true", help="keep to the wall clock, in place of lockstep")
    add(
        "--domain",
        type=within(int, 0, 101),
        help="ROS domain. Default: a random one, away from real arms",
    )
    add = parser.add_argument_group("Pick").add_argument
    add(
        "--things",
        nargs="+",
        default=[],
        metavar="OBJECT",
        help="your own objects: mesh files, box:WxLxH or cylinder:DxH",
    )
    add(
        "--goal",
        type=str.lower,
        choices=GOALS,
        default="lift",
        help="what to do with the object (default lift)",
    )
    add("--scene", default="", help=f"{', '.join(SCENES)}, or a YAML file: {SCENE_HELP}")
    add(
        "--cameras",
        type=Path,
        metavar="FILE",
        help="camera poses as JSON, of which the seed chooses one. Default: a random pose",
    )
    return parser


def _cell_file(options: argparse.Namespace) -> str:
    """A checkpoint whose camera may stand anywhere gets a cell with a new one."""
    needs = policy_class(Checkpoint.read(options.checkpoint).spec).needs
    draws_camera = "camera_pose" in needs and not options.cell
    if options.cameras and not draws_camera:
        raise InputError("--cameras is for a checkpoint with a free view, and without --cell")
    if not draws_camera:
        return options.cell
    with locked_folder(options.out, "cggt-demo"):
        return _draw_camera(options, options.seed)


def _draw_camera(options: argparse.Namespace, seed: int) -> str:
    from cggt_sim.scenery import cell_with_any_camera

    file, spec = options.out.absolute() / "demo-cell.yaml", Checkpoint.read(options.checkpoint).spec
    cell_with_any_camera(spec, seed, options.cameras).write(file)
    return str(file)


def _idle(options: argparse.Namespace, nodes: list[NodeSpec], has_own_camera: bool) -> None:
    from cggt_sim.episodes import operate
    from cggt_sim.idle import idle

    seeds, faults = itertools.count(options.seed + 1), str(options.out.absolute() / "faults")
    move_camera = (lambda: _draw_camera(options, next(seeds))) if has_own_camera else None
    nodes = [*nodes, recorder_node(faults), view_node("cggt_sim", options.port, control=True)]
    with (
        contextlib.suppress(KeyboardInterrupt),
        locked_folder(options.out, "cggt-demo"),
        operate(nodes, options.out / "logs", options.domain) as operator,
    ):
        idle(operator, options.checkpoint, options.out / "faults", move_camera)


def _play(operator: Operator, video: Video, episodes: int) -> list[EpisodeResult]:
    from sensor_msgs.msg import Image

    from cggt_robot import names
    from policy_core.sensing.images import to_rgb

    client = operator.client
    results: list[EpisodeResult] = []

    def add(overlay: Image) -> None:
        video.add(
            to_rgb(overlay), to_rgb(client.latest[names.MASKED]), f"episode {len(results) + 1}"
        )

    def record(overlay: Image) -> None:
        if client.arm.mode == Mode.RUNNING:
            add(overlay)

    client.watch(Image, names.MASKED)
    client.wait_for("the mask", lambda: names.MASKED in client.latest, 30)
    client.watch(Image, names.OVERLAY, record)
    client.wait_for("the overlay", lambda: names.OVERLAY in client.latest, 30)
    for number in range(1, episodes + 1):
        result = operator.run_episode()
        if client.arm.mode == Mode.READY:  # It was refused, and the overlay says why.
            operator.wait_seconds(0.2)
            for _ in range(_REFUSAL_FRAMES):
                add(client.latest[names.OVERLAY])
        results.append(result)
        outcome = "success" if result.success else f"failure: {result.ended_by}"
        print(f"episode {number}: {outcome}", file=sys.stderr)
    return results


def _demo(arguments: list[str] | None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    for name in ("episodes", "json") if options.idle else ("port",):
        if getattr(options, name) != parser.get_default(name):
            raise InputError(f"--{name} has no use with{'' if options.idle else 'out'} --idle")
    options.checkpoint = options.checkpoint or ("Pick" if options.idle else "Lift")
    cell = _cell_file(options)
    nodes = sim_graph(
        checkpoint=options.checkpoint,
        cell=cell,
        arm=options.arm,
        lockstep=not options.realtime,
        spawn=options.spawn,
        seed=options.seed,
        plant=options.plant,
        things=shlex.join(options.things),
        goal=options.goal,
        scene=options.scene,
        paced=options.idle,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("starting the graph (a first run compiles the simulator)", file=sys.stderr)
    if options.idle:
        _idle(options, nodes, has_own_camera=nodes[0].parameters["cell"] == cell != options.cell)
        return
    from cggt_sim.episodes import operate
    from cggt_sim.video import Video

    # The nodes read their parameters from the folder, so a second demo there would swap them.
    with (
        locked_folder(options.out, "cggt-demo"),
        contextlib.closing(Video(options.out / "demo.mp4")) as video,
        operate(nodes, options.out / "logs", options.domain) as operator,
    ):
        results = _play(operator, video, options.episodes)
    successes = sum(result.success for result in results)
    if not options.json:
        print(f"successes: {describe_rate(successes, len(results))}\nvideo: {video.path}")
        return
    report = {"episodes": len(results), "successes": successes, "video": str(video.path)}
    report |= {
        key: getattr(options, key)
        for key in ("checkpoint", "arm", "plant", "spawn", "seed", "goal")
    }
    print(json.dumps(report | {"results": [dataclasses.asdict(r) for r in results]}, indent=2))


def main(arguments: list[str] | None = None) -> int:
    return run_command(lambda: _demo(arguments), "all")


if __name__ == "__main__":
    sys.exit(main())
