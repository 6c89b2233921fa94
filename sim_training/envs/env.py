"""A task as a Gymnasium environment, in the fast simulator or in stock robosuite."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, cast

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict, MultiBinary
from typing_extensions import TypeVar

from policy_core.errors import CggtError, InputError, choose
from policy_core.geometry.camera import Camera
from policy_core.runtime.observation import Observation as Frame
from policy_core.runtime.preprocessing import MAX_DEPTH_METRES
from policy_core.spec import CONTROL_HZ
from sim_training.envs.real_arm import BASE_ABOVE_TABLE, REFLEX_NEWTONS, RealArm
from sim_training.envs.rig import CameraRig, FixedRig
from sim_training.envs.scenario import Scenario
from sim_training.plugins import load
from sim_training.randomisation import SCENES, Look, find_look
from sim_training.randomisation.painter import Painter
from sim_training.randomisation.props import Props
from sim_training.randomisation.textures import MovingBackground
from sim_training.simulator.controller import FastController
from sim_training.simulator.renderers import FastRenderer, StockRenderer
from sim_training.simulator.scene import Scene
from sim_training.tasks import Task, find_task

HORIZON = 500
STEPS_TO_HOLD = 10

Observation = dict[str, np.ndarray]
RigT = TypeVar("RigT", bound=CameraRig, default=CameraRig, covariant=True)
ScenarioT = TypeVar("ScenarioT", bound=Scenario, default=Scenario, covariant=True)


class Outcome(NamedTuple):
    reward: float
    succeeded: bool
    """robosuite's success test has held for ten steps in a row in this episode."""
    reflex: bool
    """A contact would have stopped a real arm, which ends the episode."""


class TaskEnv(gymnasium.Env[Observation, np.ndarray], Generic[RigT, ScenarioT]):
    """Observes `rgb`, `depth` in metres, the concept `mask` and the `concepts`' coordinates.

    An episode is a function of its seed and its actions. `reset` takes `options={"look": ...}`.
    Without a `rig`, the camera is the task's own, or `camera`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": CONTROL_HZ}  # noqa: RUF012

    def __init__(
        self,
        task: str | Task,
        look: str | Look = "train",
        simulator: str = "fast",
        *,
        camera: Camera | None = None,
        image_size: int = 84,
        spawn: float | None = None,
        horizon: int = HORIZON,
        base_above_table: tuple[float, float] = BASE_ABOVE_TABLE,
        render_mode: str | None = None,
        rig: RigT | None = None,
    ) -> None:
        self.render_mode = render_mode and choose("render mode", render_mode, ["rgb_array"])
        self.after_step: Callable[[], None] = lambda: None
        """Such as filming it."""
        self.task = find_task(task) if isinstance(task, str) else task
        self.look = find_look(look) if isinstance(look, str) else look
        self.camera, self.image_size, self.horizon = camera or self.task.camera, image_size, horizon
        self._base_above_table = base_above_table
        stock = choose("simulator", simulator, ("fast", "stock")) == "stock"
        if stock and not hasattr(mujoco, "GLContext"):
            raise CggtError(
                f"stock robosuite needs OpenGL, and MUJOCO_GL is '{os.environ['MUJOCO_GL']}'. "
                "Run: sudo apt-get install libosmesa6"
            )
        self.scene = scene = Scene(self.task, opengl=stock, spawn=spawn)
        self.controller = None if stock else FastController(scene)
        self.renderer = StockRenderer(scene) if stock else FastRenderer(scene.model, scene.data)
        self._painter, self._props = Painter(scene), Props(scene)
        self._is_background = np.append(scene.is_background_geom, True)
        self.rig = cast(RigT, rig or FixedRig())
        self.rig.mount(scene, self.renderer, self.camera, image_size)
        scenario: Any = load("scenario", self.task.scenario) if self.task.scenario else Scenario
        self.scenario: ScenarioT = scenario(scene, self.rig)
        self.action_space = Box(-1, 1, (scene.action_size,), np.float32)
        self.observation_space: gymnasium.Space[Any] = Dict(
            rgb=Box(0, 255, (*self.rig.shape, 3), np.uint8),
            depth=Box(0, MAX_DEPTH_METRES, self.rig.shape, np.float32),
            mask=MultiBinary(self.rig.mask_shape),
            concepts=Box(-20, 20, (len(self.scenario.concept_names), 3), np.float32),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.begin(seed, (options or {}).get("look"))
        return self.observe(), self.scenario.info()

    def begin(self, seed: int | None, look: str | Look | None = None) -> None:
        """`reset`, without taking a frame."""
        look, self.episode_seed = look or self.look, seed
        look = find_look(look) if isinstance(look, str) else look
        self.scenario.begin(self._lay, look, seed, self.np_random)

    def _lay(self, seed: int | None, look: Look) -> np.random.Generator:
        super().reset(seed=seed)
        # Separate streams, so that a seed places the objects alike in every look.
        placing, painting, arm, sensing = (
            np.random.default_rng(each) for each in self.np_random.integers(2**63, size=4)
        )
        scene_number = int(self.np_random.integers(SCENES)) if seed is None else seed % SCENES
        scenery = np.random.default_rng([scene_number, *look.name.encode()])
        textures = self._painter.apply(look, painting, scenery)
        self._props.furnish(look, painting)
        self.scene.reset(placing)
        if look.clutter:
            self._props.scatter_clutter(self.camera, painting)
        self._moves_light = look.moving_light
        self._background = MovingBackground(scenery) if look.moving_background else None
        self.renderer.refresh(textures)
        self.rig.randomise(look, painting, sensing)
        self._real_arm = None
        if self.scene.mounting is not None:
            # One cell's base stands at its own height in every look.
            if look.real_arm or self._base_above_table != BASE_ABOVE_TABLE:
                self.scene.set_base_height(arm.uniform(*self._base_above_table))
            self._real_arm = RealArm(self.scene, arm) if look.real_arm else None
            if look.real_arm and self.task.moved:
                self.scene.move_fixtures(arm.uniform(0, 1.25))
        self.steps, self._held, self._force = 0, 0, np.zeros(3)
        self.has_succeeded = False
        self.opening: float | None = None
        """The gap to which a real arm's fingers open, if not fully."""
        return self.np_random

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward, succeeded, reflex = self.advance(action)
        info = {"success": succeeded} | self.scenario.info()
        return self.observe(), reward, reflex, self.steps >= self.horizon, info

    def advance(self, action: np.ndarray) -> Outcome:
        """One control step, without taking a frame."""
        action = np.asarray(action, float)
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise InputError(
                f"an action must be {self.scene.action_size} finite numbers, not {action}"
            )
        robosuite = self.scene.env
        if self._real_arm is not None:
            action = self._real_arm.command(action, self._force, self.opening)
        if self.controller is None:
            reward = robosuite.step(action)[1]
        else:
            self.controller.step(action)
            reward = robosuite.reward(action)
        if self._real_arm is not None:
            self._force = self.scene.external_force()
        self.steps += 1
        self._held = self._held + 1 if robosuite._check_success() else 0
        reflex = bool(np.linalg.norm(self._force) > REFLEX_NEWTONS)
        self.has_succeeded = (self.has_succeeded or self._held >= STEPS_TO_HOLD) and not reflex
        self.after_step()
        return Outcome(float(reward), self.has_succeeded, reflex)

    @property
    def is_solved(self) -> bool:
        """robosuite's success test held at the last step."""
        return self._held > 0

    def repeat(self, free_action: np.ndarray, free: list[int], steps: int) -> Outcome:
        """Hold these entries of the action, and return the outcome with the learner's reward."""
        action, total = np.zeros(self.scene.action_size), 0.0
        action[free] = free_action
        for _ in range(steps):
            outcome = self.advance(action)
            if outcome.reflex:
                break
            total += self.scene.training_reward(outcome.reward)
        return outcome._replace(reward=total / steps)

    def render(self) -> np.ndarray:  # type: ignore[override]
        """The camera's picture, larger than the policy's. It changes nothing of the episode."""
        return self.rig.film()

    def told(self) -> dict[str, Any]:
        """What `Policy.step` is given beside the images."""
        return self.rig.told()

    def observe(self, *, mask: bool = True, camera: Camera | None = None) -> Observation:
        """Stock robosuite draws twice for a mask; without `mask`, it may come back empty."""
        if self._moves_light:
            self._painter.move_light(self.steps)
        needs_geoms = mask or self._background is not None
        rgb, depth, geoms = self.rig.capture(geoms=needs_geoms, camera=camera)
        if self._background is not None:
            behind, (rows, columns) = self._is_background[geoms], depth.shape
            rgb[behind] = self._background.frame(self.steps, columns)[:rows][behind]
        return {
            "rgb": rgb,
            "depth": depth.clip(0, MAX_DEPTH_METRES),
            "mask": self.rig.label(self.scenario.is_masked[geoms], depth).astype(np.int8),
            "concepts": self.scenario.concepts(),
        }

    def frame(self) -> Frame:
        """A new frame, with all that a policy is told of it, for `Policy.answer`."""
        seen = self.observe(mask=False)
        return Frame(seen["rgb"], seen["depth"], **self.told())
