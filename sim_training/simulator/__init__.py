"""A task's scene in robosuite, and the fast controller and renderer."""

import importlib.metadata

from policy_core.errors import CggtError

for _found in importlib.metadata.distributions(name="mujoco"):
    if not _found.version.startswith("3.9."):
        raise CggtError(
            f"MuJoCo {_found.version} is installed, and robosuite and our controller need 3.9. "
            "Run: pip install 'mujoco>=3.9,<3.10'"
        )
    break
