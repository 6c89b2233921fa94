"""`cggt parts`."""

import argparse
import io
from pathlib import Path

from policy_core.io.files import locked_folder, write_atomically
from sim_training.tasks import find_task


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "cggt parts",
        description="Write a task's objects as STL files in millimetres, made from the simulator's "
        "own shapes, with a drawing of where they stand.",
    )
    parser.add_argument("task", help="a task's name; see `cggt list`")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: parts/TASK")
    options = parser.parse_args(arguments)
    task = find_task(options.task)
    from sim_training.parts.drawing import draw
    from sim_training.parts.layout import layout_of
    from sim_training.parts.solids import stl_of

    layout, drawing = layout_of(task), io.BytesIO()
    draw(layout).savefig(drawing, format="pdf")
    files = {f"{each.name}.stl": stl_of(each.solid) for each in layout.parts if each.is_printable}
    out = options.out or Path("parts", task.name)
    with locked_folder(out, "cggt parts"):
        for name, content in (files | {"layout.pdf": drawing.getvalue()}).items():
            write_atomically(out / name, content)
            print(out / name)
