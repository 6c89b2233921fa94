"""CGGT with a tracker between the concepts and the actor."""

from policy_core.spec import Architecture
from sim_training.methods.method import Method
from sim_training.settings import Collection, Settings, Update, overrides
from sim_training.simulator.task import Task
from sim_training.tracking.learner import TrackingLearner

_READS = """method seed teacher look view steps spawn start_from frozen architecture.hidden
    learning.batch learning.state_batch learning.rate learning.cooling learning.spatial_weight
    learning.averaging collection.episode_steps collection.episodes_per_round
    collection.steps_per_update collection.random_steps collection.first_noise
    collection.last_noise collection.noise_steps collection.held_share collection.plain_share
    collection.clutter_share collection.replay_gigabytes"""


def _suits(task: Task) -> bool:
    """One arm at a table, with a script to imitate, and a goal that says what is carried."""
    return bool(task.workspace and task.goal and task.teacher) and task.scenario is None


METHOD = Method(
    "cggt-tracking",
    "CGGT for a task with a goal, through a camera that stands anywhere",
    changes=overrides(
        Architecture(hidden=192),
        Update(batch=32, augmented=2, masker_batch=None, state_batch=512),
        Update(rate=4e-3, cooling=0.7, spatial_weight=1.0, averaging=0.0),
        Collection(episode_steps=400, episodes_per_round=2, steps_per_update=20),
        Collection(random_steps=800, first_noise=0.2, last_noise=0.04, noise_steps=40_000),
        Collection(held_share=0.05, plain_share=0.2, clutter_share=0.7, replay_gigabytes=4),
        steps=120_000,
        look="deploy",
    ),
    needs=overrides(
        Architecture(frames=1, action_repeat=2, action_history=0),
        Update(joint_step=True),
        teacher="scripted",
        view="free",
    ),
    continued=overrides(Update(rate=1.5e-3), Collection(noise_steps=1), steps=48_000),
    ignores=[name for name in Settings.names() if name not in _READS.split()],
    departures={
        "virtual_camera": "the networks read a height map from straight above, without colour",
        "robot_state": "it takes the arm out of the picture, and gives the hand's concept",
        "concepts": "each object is followed over frames, and moves with fingers that hold it",
        "actor_input": "the concepts, not the bottleneck",
        "losses": "the actor imitates its teacher, with no critic and no contrastive loss",
        "synthetic_data": "still scenes teach the detector",
    },
    learner=TrackingLearner,
    suits=_suits,
    view="tracking",
    networks="tracking",
    source="sim_training.tracking.collector:TrackingCollector",
)
ALL = (METHOD,)
