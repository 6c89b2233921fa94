"""Settings that the others leave with nothing to do."""

from typing import Any

from sim_training.methods import METHODS, find_method
from sim_training.randomisation import find_look
from sim_training.runs.resolution import resolve
from sim_training.settings import Settings, flatten
from sim_training.tasks import Task


def unused_settings(task: Task, settings: Settings) -> dict[str, str]:
    """Each one's dotted name, and what makes it idle."""
    sizes, learning, method = settings.architecture, settings.learning, find_method(settings.method)
    unlabelled = sizes.masker == "none" or learning.masker_learns_from == "critic"
    always_sensed = find_look(settings.look).real_depth and not settings.collection.plain_share
    on_state = learning.critic_input == "state"
    rules = {
        "without a masker": (
            sizes.masker == "none",
            "mask_from masker_rate masker_optimiser masker_learns_from",
        ),
        "unless a masker learns from labels": (unlabelled, "visual"),
        "without learning.masker_batch": (not learning.masker_batch, "masker_warmup_steps"),
        "without concepts": (
            sizes.concept_head == "none",
            "spatial fingers spatial_weight offset_weight",
        ),
        "without architecture.keypoints": (not sizes.keypoints, "headings close_ups"),
        "in a ResNet": (sizes.encoder == "resnet", "convolutions"),
        "with a critic on state": (on_state, "clean_weight augmented_weight"),
        "with a critic on images": (not on_state, "state_batch"),
        "without a teacher": (settings.teacher == "none", "value_weight"),
        "without augmented copies": (not learning.augmented, "jitter overlay spectrum_masking"),
        "without overlays": (
            not (learning.augmented and settings.augmentation.overlay),
            "overlay_folder",
        ),
        f"in {task.name}, which has no loose body": (not task.loose, "spin_steps"),
        "in the train look": (settings.look == "train", "plain_share"),
        "when every episode has the depth sensor": (always_sensed, "depth_noise"),
    }
    if method.reads is not None:
        names = {key.rpartition(".")[2] for key in flatten(settings.model_dump())}
        known = {*method.reads, *method.own_settings, *flatten(method.needs), "method", "seed"}
        idle = names - {key.rpartition(".")[2] for key in known}
        rules = {f"in {method.name}": (True, " ".join(idle))}
    elif method.name in METHODS:  # Another package's learner may read any of these.
        read = {
            "contrastive_rate": method.learner is METHODS["cggt"].learner,
            "temperature": method.name == "maniwhere"
            or (method.learner is METHODS["cggt"].learner and learning.contrastive_rate > 0),
            "auxiliary_rate": method.name in ("sgqn", "maniwhere"),
            "second_view": method.name == "maniwhere",
        }
        rules[f"in {method.name}"] = (True, " ".join(name for name in read if not read[name]))
    why = {
        name: cause for cause, (holds, names) in rules.items() if holds for name in names.split()
    }
    dotted = {key: key.rpartition(".")[2] for key in flatten(settings.model_dump())}
    others = {key for each in METHODS.values() for key in each.own_settings} - dotted.keys()
    found = {
        key: why[name] for key, name in dotted.items() if name in why and "teaching." not in key
    }
    if settings.teacher != "learned":
        found |= {key: "without --teacher learned" for key in dotted if key.startswith("teaching.")}
    return found | dict.fromkeys(others, f"in {method.name}")


def warnings_about(changes: dict[str, Any], runs: list[tuple[Task, str, Settings]]) -> list[str]:
    """One for each of a user's changes that none of these runs uses.

    A value that the recipe has anyway passes, since `--dry-run` writes them all.
    """
    unused = [unused_settings(task, settings) for task, _, settings in runs]
    task, recipe, settings = runs[0]
    asked = settings.model_dump(include={"method", "teacher", "demos", "view"})
    usual = flatten(resolve(task, recipe, asked, recipe).model_dump())
    own = flatten(settings.model_dump())
    return [
        f"warning: {key} has no effect {unused[0][key]}"
        for key in flatten(changes)
        if all(key in each for each in unused) and (key not in own or own[key] != usual[key])
    ]
