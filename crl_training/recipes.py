"""The settings for each game. `paper` is plain CRL, and `fast` turns on our additions."""

from __future__ import annotations

from typing import Any

import pydantic

from crl_training.errors import CrlError, choose
from crl_training.settings import Settings

_RTFM_STEPS = {
    "dyna": 2_000_000,
    "groups-nl": 700_000,
    "dyna-nl": 1_000_000,
    "dyna-groups-nl": 2_000_000,
}
_MESSENGER = {
    "attention": "sentences",
    "concepts": 1,
    "concept_size": 3,
    "episodes": 256,
    "episode_limit": 40,
    "rate": 5e-3,
    "entropy": 0.03,
}
_BY_STAGE: dict[str, dict[str, Any]] = {
    "s1": {"steps": 150_000, "entropy": 0.2, "club": 0.03, "vib": 0.003},
    "s2": {"steps": 1_600_000, "curriculum_share": 0.06},
    "s3": {"steps": 2_000_000, "curriculum_share": 0.3},
}
_FAST_RTFM = {"shortcuts": True, "mirror": True}
_FAST_MESSENGER = {
    "shortcuts": True,
    "cooccurrence": 0.3,
    "hide_names": True,
    "word_dropout": 0.1,
    "word_scale": 0.3,
    "club": 0.003,
    "vib": 0.0003,
}
_FAST_BY_STAGE: dict[str, dict[str, Any]] = {
    "s1": {"club": 0.01, "vib": 0.001},
    "s2": {"rate": 4e-3, "curriculum": ("messenger-s1",)},
    "s3": {"rate": 4e-3, "motion": True, "curriculum": ("messenger-s2",)},
}
_TXT2PI = {
    "steps": 4_000_000,
    "channels": 24,
    "board": "floor",
    "start": "matching",
    "saturation": 0.1,
    "optimiser": "soap",
    "episodes": 384,
    "minibatches": 3,
    "rate": 2e-3,
    "decay": 0.05,
    "entropy": 0.06,
    "trace": 0.8,
}
# Teams before weapons: an agent that has learned weapons first goes on ignoring the goal.
_TXT2PI_LESSONS = {"curriculum": ("rtfm", "rtfm-skewed"), "curriculum_share": (0.09, 0.36)}
# Attention first finds the roles that each symbol tends to have. Decay wears that away for names.
_EMMA = {
    "steps": 900_000,
    "episodes": 128,
    "rate": 1e-3,
    "entropy": 0.1,
    "decay": 0.5,
    "word_scale": 0.5,
}
# A head is about as likely to learn to shun its entity's sentence as to seek it, so there are many.
_ON_BERT = {
    "steps": 400_000,
    "heads": 8,
    "width": 48,
    "sharpness": 6.0,
    "episodes": 128,
    "rate": 2e-3,
    "entropy": 0.1,
    "decay": 1.0,
    "club": 0.003,
    "vib": 0.003,
}
# At a higher rate, learning to tell monsters from weapons undoes the start.
_PLAIN_RTFM: dict[str, Any] = {
    "steps": 3_000_000,
    "start": "matching",
    "attention": "sentences",
    "concept_size": 8,
    "rate": 1e-3,
}
_FAMILIES = {"txt2pi": "rtfm", "emma": "messenger"}
_SHAPE = (
    *("model", "concepts", "concept_size", "width", "policy_width"),
    *("attention", "tokens", "heads", "sharpness", "shortcuts", "mirror", "hide_names"),
    *("scale", "channels", "board", "bert"),
)


def _defaults(game: str, is_fast: bool) -> dict[str, Any]:
    family, _, variant = game.partition("-")
    if family == "messenger":
        fast = _FAST_MESSENGER | _FAST_BY_STAGE[variant] if is_fast else {}
        return _MESSENGER | _BY_STAGE[variant] | fast
    values: dict[str, Any] = dict(_FAST_RTFM) if is_fast else {}
    if variant in _RTFM_STEPS:
        values["steps"] = _RTFM_STEPS[variant]
    if "dyna" in variant:
        values |= {"episodes": 1024, "episode_limit": 20, "entropy": 0.15}
    if "10x10" in variant:
        values |= {"steps": 4_000_000, "episode_limit": 40}
    if "prose" in variant:  # Each is meant to start from an agent that plays an easier game.
        values["steps"] = 1_500_000 if "10x10" in variant else 2_000_000
    return values


def _tuned(game: str, model: str, changes: dict[str, Any], game_steps: int) -> dict[str, Any]:
    """For the papers' own models. A run that has begun keeps its values of these."""
    if model == "emma":
        return _EMMA
    if model == "txt2pi":
        lessons = _TXT2PI_LESSONS if game == "rtfm" and "curriculum" not in changes else {}
        return _TXT2PI | lessons | ({"channels": None} if "scale" in changes else {})
    if changes.get("tokens") == "bert":
        return _ON_BERT
    if not game.startswith("rtfm"):
        return {}
    # Its steps suit the base game. A larger one keeps its own.
    return _PLAIN_RTFM | {"steps": max(game_steps, _PLAIN_RTFM["steps"])}


def _as_begun(tuned: dict[str, Any], begun: dict[str, Any]) -> dict[str, Any]:
    fields = Settings.model_fields
    return {name: begun.get(name, fields[name].default) for name in tuned.keys() - {"steps"}}


def resolve(
    game: str,
    recipe: str = "fast",
    changes: dict[str, Any] | None = None,
    source: Settings | None = None,
    begun: dict[str, Any] | None = None,
) -> Settings:
    """`source` is the settings of an agent to transfer from, whose shape is kept.

    `begun` is the record of the run to resume.
    """
    family = game.partition("-")[0]
    kept = {name: getattr(source, name) for name in _SHAPE} if source else {}
    changes = kept | (changes or {})
    model = choose("model", changes.get("model", "crl"), ("crl", *_FAMILIES))
    is_fast = choose("recipe", recipe, ("fast", "paper")) == "fast" and model == "crl"
    values = _defaults(game, is_fast)
    if not is_fast:
        tuned = _tuned(game, model, changes, values.get("steps", 0))
        values |= tuned | _as_begun(tuned, begun) if begun else tuned
    if source:
        values["curriculum"] = ()
    settings = _validate(values | changes)
    for name, value in kept.items():
        if getattr(settings, name) != value:
            raise CrlError(f"{_flag(name)} must stay {value}, as in the checkpoint of --from")
    if _FAMILIES.get(model, family) != family:
        raise CrlError(f"{model} plays only {_FAMILIES[model]}")
    if not all(earlier.startswith(family) for earlier in settings.curriculum):
        raise CrlError(f"a curriculum for {game} can hold only {family} games")
    return settings


def _flag(name: object) -> str:
    return f"--{name}".replace("_", "-")


def _validate(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
    if problem["type"] == "value_error":
        raise CrlError(problem["msg"].removeprefix("Value error, "))
    raise CrlError(f"{_flag(problem['loc'][0])}: {problem['msg']}, not {problem['input']!r:.60}")
