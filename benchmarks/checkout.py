"""An earlier commit's sources, to be run in this environment."""

import os
import subprocess
import sys
from pathlib import Path


class Checkout:
    """numba's cache is kept in `folder` too, so a folder that is used again compiles nothing."""

    def __init__(self, commit: str, folder: Path) -> None:
        archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True)
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        paths = os.pathsep.join(map(str, [folder, *(folder / "ros2_ws/src").iterdir()]))
        self.commit, self.folder = commit, folder
        self._environment = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": f"{folder}/cache"}

    def python(self, *arguments: str | Path) -> subprocess.Popen[bytes]:
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.folder, env=self._environment, stdout=sys.stderr)
