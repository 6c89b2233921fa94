from setuptools import find_packages, setup

NAME = "cggt_sim"
NODES = ("arm", "cell", "view")

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES),
            f"launch_plan = {NAME}.launch_plan:main",
        ]
    },
)
