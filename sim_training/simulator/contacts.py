"""robosuite's `check_contact`, which looks up four names for each contact at each reward."""

from __future__ import annotations

from typing import Any


class ContactCheck:
    def __init__(self, model: Any, data: Any) -> None:
        self._data = data
        self._ids = {model.geom(geom).name: geom for geom in range(model.ngeom)}

    def __call__(self, geoms_1: Any, geoms_2: Any = None) -> bool:
        """Each is a name, a list of names or one of robosuite's models. None is any geom."""
        first = self._named(geoms_1)
        pairs = self._data.contact.geom.tolist()
        touched = {pair[1 - side] for pair in pairs for side in (0, 1) if pair[side] in first}
        return bool(touched) and (geoms_2 is None or not touched.isdisjoint(self._named(geoms_2)))

    def _named(self, geoms: Any) -> set[int | None]:
        names = [geoms] if isinstance(geoms, str) else getattr(geoms, "contact_geoms", geoms)
        return set(map(self._ids.get, names))
