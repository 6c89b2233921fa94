from setuptools import find_packages, setup

NAME = "cggt_robot"
NODES = "arm bag camera depth jobs policy recorder teleop view watchdog"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    package_data={NAME: ["*.xml", "*.yaml", "live_view/page/*", "urdf/*.xacro"]},
    entry_points={
        "console_scripts": [
            *(f"{node} = {NAME}.nodes.{node}:main" for node in NODES.split()),
            f"launch_plan = {NAME}.launching.plan:main",
        ]
    },
)
