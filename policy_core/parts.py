"""The views and the networks that a spec can name."""

from policy_core.errors import CheckpointError, unknown
from policy_core.networks import Networks, PolicyNetworks
from policy_core.pick import ablations
from policy_core.pick.networks import PickNetworks
from policy_core.pick.view import PickView
from policy_core.spec import PolicySpec
from policy_core.views import FixedView, FreeView, View

VIEWS: dict[str, type[View]] = {"fixed": FixedView, "free": FreeView, "gaze": PickView}
NETWORKS: dict[str, type[Networks]] = {
    "cggt": PolicyNetworks,
    "pick": PickNetworks,
    "pick-no-zoom": ablations.WithoutZoom,
    "pick-no-state": ablations.WithoutState,
    "pick-no-mask": ablations.WithoutMask,
}


def build_view(spec: PolicySpec) -> View:
    if spec.view not in VIEWS:
        raise CheckpointError(unknown("view", spec.view, VIEWS))
    return VIEWS[spec.view](spec)


def build_networks(spec: PolicySpec) -> Networks:
    """With fresh weights."""
    if spec.networks not in NETWORKS:
        raise CheckpointError(unknown("networks", spec.networks, NETWORKS))
    return NETWORKS[spec.networks](spec)
