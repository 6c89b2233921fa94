"""Warnings about settings that a user changed to no effect."""

from sim_training.methods import find_method
from sim_training.randomisation import find_look
from sim_training.runs.plan import RunPlan
from sim_training.runs.resolution import resolve
from sim_training.settings import Changes, flatten


def why_unused(name: str, plan: RunPlan) -> str | None:
    """The method and the settings declare most reasons. Neither knows the task or the look."""
    task, settings = plan.task, plan.settings
    if name in find_method(settings.method).ignores or name not in flatten(settings.model_dump()):
        return f"in {settings.method}"
    if name == "collection.spin_steps" and not task.loose:
        return f"in {task.name}, which has no loose body"
    always_sensed = find_look(settings.look).real_depth and not settings.collection.plain_share
    if name == "augmentation.depth_noise" and always_sensed:
        return "when every episode has the depth sensor"
    return settings.why_idle(name)


def warnings_about(changes: Changes, plans: list[RunPlan]) -> list[str]:
    """One for each of a user's changes that none of these runs uses.

    A value that the recipe has anyway passes, since `--dry-run` writes them all.
    """
    first, own = plans[0], flatten(plans[0].settings.model_dump())
    asked = {name: own[name] for name in own if name.startswith("demos")}
    asked |= {name: own[name] for name in ("method", "teacher", "view")}
    asked |= {name: own[name] for name in ("recordings", "start_from") if own.get("recordings")}
    usual = flatten(resolve(first.task, first.recipe, asked, first.recipe).model_dump())
    return [
        f"warning: {name} has no effect {why_unused(name, first)}"
        for name in flatten(changes)
        if all(why_unused(name, plan) for plan in plans)
        and (name not in own or own[name] != usual[name])
    ]
