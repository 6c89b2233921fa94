"""The run in which a teacher learns."""

from __future__ import annotations

from dataclasses import replace

from policy_core.spec import Architecture
from sim_training.methods import teacher
from sim_training.runs.curves import Row
from sim_training.runs.plan import RunPlan
from sim_training.settings import Collection, Settings, Update

_JUDGED_ROUNDS = 20


def teacher_plan(student: RunPlan) -> RunPlan:
    """It has the student's axes, pace, arm and starting places."""
    given, teaching = student.settings, student.settings.teaching
    shared = given.model_dump(include={"look", "seed", "spawn", "frozen", "teaching"})
    shared |= given.model_dump(include={"demos", "demos_count"})
    settings = Settings(
        **shared | {"teaching": teaching.model_copy(update={"steps": 1, "enough": 1})},
        method=teacher.METHOD.name,
        teacher="none",
        steps=teaching.steps,
        architecture=Architecture(
            action_repeat=given.architecture.action_repeat,
            action_history=given.architecture.action_history,
            hidden=teaching.hidden,
            layer_norm=True,
            masker="none",
            concept_head="none",
        ),
        learning=Update(
            batch=teaching.batch,
            augmented=0,
            rate=teaching.rate,
            discount=teaching.discount,
            target_rate=0.02,
            saturation_weight=0.01,
            averaging=0.7,
        ),
        collection=Collection(
            episode_steps=given.collection.episode_steps,
            episodes_per_round=8,
            steps_per_update=teaching.steps_per_update,
            random_steps=1,
            first_noise=0.6,
            last_noise=0.2,
            noise_steps=teaching.noise_steps,
            held_share=0.2,
            plain_share=max(given.collection.plain_share, 0.5),
            replay_gigabytes=0.25,
        ),
    )
    return replace(student, settings=settings)


def plans_of(student: RunPlan) -> list[RunPlan]:
    """All that a run trains: its student, and any teacher that learns first."""
    return [student, teacher_plan(student)] if student.settings.teacher == "learned" else [student]


def recent_success(rows: list[Row]) -> float:
    """Of a teacher's latest trials."""
    return sum(row["success"] for row in rows[-_JUDGED_ROUNDS:]) / _JUDGED_ROUNDS
