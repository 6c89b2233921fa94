"""The views and the networks that a spec can name."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

from policy_core.errors import CheckpointError, unknown
from policy_core.pick.view import PickView
from policy_core.spec import PolicySpec
from policy_core.views import FixedView, FreeView, View

if TYPE_CHECKING:
    from policy_core.networks import Networks

VIEWS: dict[str, type[View]] = {"fixed": FixedView, "free": FreeView, "gaze": PickView}
NETWORKS: dict[str, type[Networks] | str] = {
    "cggt": "policy_core.networks:PolicyNetworks",
    "pick": "policy_core.pick.networks:PickNetworks",
    "pick-no-zoom": "policy_core.pick.ablations:WithoutZoom",
    "pick-no-state": "policy_core.pick.ablations:WithoutState",
    "pick-no-mask": "policy_core.pick.ablations:WithoutMask",
}
"""Ours go by `module:Class`, since an exported checkpoint needs its view and no torch."""


def build_view(spec: PolicySpec) -> View:
    if spec.view not in VIEWS:
        raise CheckpointError(unknown("view", spec.view, VIEWS))
    return VIEWS[spec.view](spec)


def build_networks(spec: PolicySpec) -> Networks:
    """With fresh weights."""
    if spec.networks not in NETWORKS:
        raise CheckpointError(unknown("networks", spec.networks, NETWORKS))
    kind = NETWORKS[spec.networks]
    return (pkgutil.resolve_name(kind) if isinstance(kind, str) else kind)(spec)
