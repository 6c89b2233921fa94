"""Episodes in a stand-in cell, through `Controller`, which costs less than the ROS graph."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from benchmarks.stand_in.cells import Difference, StandInWorld
from cggt_sim.camera import SimulatedCamera
from policy_core import Controller
from policy_core.io.cell import Cell
from policy_core.io.checkpoint import Checkpoint
from policy_core.runtime.observation import as_pose
from policy_core.safety import Target
from policy_core.sensing.depth_filter import DepthFilter
from policy_core.spec import CONTROL_HZ
from sim_training.tasks import find_task

SUCCESS = "success"
_SPAWN, _EPISODE_SECONDS = 0.1, 25  # As in the graph.
_SETTLING_STEPS, _CONFIRMING_STEPS = 5, 14


def outcomes(checkpoint: str, difference: Difference, seeds: Iterable[int]) -> Iterator[str]:
    """For each seed, `SUCCESS` or why the episode failed."""
    spec = Checkpoint.read(checkpoint).spec
    cell = Cell.trained_for(spec)
    world = StandInWorld(spec, cell, _SPAWN, find_task(spec.task), difference)
    controller = Controller(checkpoint, cell)
    for seed in seeds:
        camera = SimulatedCamera(cell, seed)
        camera.sensor = replace(camera.sensor, **difference.sensor)
        world.restart(seed)
        yield _episode(controller, world, camera)


def _episode(controller: Controller, world: StandInWorld, camera: SimulatedCamera) -> str:
    def advance(steps: int, target: Target | None = None, payload: float = 0.0) -> bool:
        for _ in range(steps):
            world.advance(1 / CONTROL_HZ, target, payload)
        return world.score().success

    controller.reset()
    filtered = DepthFilter(camera.intrinsics)
    grip = controller.cell.fingers.hand.grip_in_end_effector
    advance(_SETTLING_STEPS)
    steps = 0
    while steps < _EPISODE_SECONDS * CONTROL_HZ:
        frame, state = camera.capture(world), world.arm_state()
        assert frame is not None
        command = controller.step(
            frame[0],
            filtered(frame[1]) / 1000,
            intrinsics=camera.intrinsics,
            O_T_EE=state.grip @ grip.inverse(),
            joints=state.joints,
            finger_gap=state.finger_gap,
            force=-state.force,
        )
        if command.reason is not None:
            return str(command.reason)
        target = Target(as_pose("target", command.target) @ grip, command.close_fingers)
        if advance(_CONFIRMING_STEPS if command.is_done else 1, target, command.payload):
            return SUCCESS
        if command.is_done:
            return "done, but not solved"
        # As in the graph, the time for which the arm sets an object down is not the policy's.
        steps += not (command.close_fingers and command.output.action[6] < 0)
    return "out of time"
