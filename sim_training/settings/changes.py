"""Changes to settings, as the recipes, the methods and the views declare them."""

from typing import Any

from policy_core.records import Record, merged
from sim_training.settings.records import Settings

Changes = dict[str, Any]
"""Some of the settings, nested as a settings file has them."""

_SECTIONS = {field.annotation: name for name, field in Settings.model_fields.items()}


def overrides(*parts: Record | Changes, **outside_sections: Any) -> Changes:
    """Each part laid over those before it.

    A section's record, such as `Update(rate=1e-3)`, stands for just the fields that it was given.
    So a wrong name or value is caught where it is written.
    """
    changes: Changes = {}
    for part in (*parts, outside_sections):
        if isinstance(part, Record):
            section = next(_SECTIONS[kind] for kind in type(part).__mro__ if kind in _SECTIONS)
            changes = merged(changes, {section: part.model_dump(exclude_unset=True)})
        else:
            changes = merged(changes, part)
    return changes
