"""`cggt list`."""

import argparse

from policy_core.io.checkpoint import SHIPPED, Checkpoint, free_checkpoint
from sim_training.randomisation import LOOKS


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("cggt list", description="List tasks, presets and methods.")
    parser.parse_args(arguments)
    from rich.console import Console
    from rich.table import Table

    from sim_training.methods import all_methods
    from sim_training.tasks import all_tasks

    tasks = Table("task", "teacher", "checkpoint", "spatial concepts", box=None)
    for name, task in all_tasks().items():
        shipped = (SHIPPED / f"{name}.safetensors").exists()
        teacher = "scripted" if task.teacher else "-"
        concepts = Checkpoint.read(name).spec.concepts if shipped else task.spatial_concepts
        kinds = ["shipped" if shipped else "-", *["free"] * bool(free_checkpoint(name))]
        tasks.add_row(name, teacher, ", ".join(kinds), ", ".join(concepts))
    looks = Table("preset", "", box=None)
    for look in LOOKS.values():
        looks.add_row(look.name, look.summary)
    methods = Table("method", "", "its own settings", box=None)
    for method in all_methods().values():
        methods.add_row(method.name, method.summary, " ".join(method.own_settings))
    Console(markup=False).print(tasks, "", looks, "", methods)
