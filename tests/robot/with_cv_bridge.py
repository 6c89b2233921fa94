"""Runs under the system's Python, where Debian's cv_bridge is. Images come and go as JSON."""

import json
import runpy
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

from cv_bridge import CvBridge

# That Python has no pydantic, which these imports of our reader need and the test does not.
PROVIDED = {
    "geometry.camera": "Intrinsics",
    "errors": "InputError",
    "runtime.preprocessing": "to_millimetres",
}
for name, provided in PROVIDED.items():
    sys.modules[f"policy_core.{name}"] = module = ModuleType(name)
    setattr(module, provided, ValueError)
ours = runpy.run_path(str(Path(__file__).parents[2] / "policy_core/sensing/images.py"))

colour, depth, rare = (
    [SimpleNamespace(**fields | {"data": bytes(fields["data"])}) for fields in group]
    for group in json.load(sys.stdin)
)
answers = (
    [CvBridge().imgmsg_to_cv2(message, "rgb8").tolist() for message in colour],
    [CvBridge().imgmsg_to_cv2(message).tolist() for message in depth],
    [ours["to_rgb"](message).tolist() for message in rare],
)
json.dump(answers, sys.stdout)
