from pathlib import Path

from setuptools import find_packages, setup

NAME = "cggt_bringup"
# The first three are links to the folders at the top of the repository.
FOLDERS = ("launch", "urdf", "calibration", "config")

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *(
            (f"share/{NAME}/{folder}", sorted(map(str, Path(folder).glob("*.*"))))
            for folder in FOLDERS
        ),
    ],
)
