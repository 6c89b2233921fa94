"""Writes a checkpoint as one ONNX file, with its spec inside."""

from __future__ import annotations

import json
import logging
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from policy_core.io.files import write_atomically
from policy_core.io.onnx_file import FORMAT, STORED_NAMES, VERSION
from policy_core.models.networks import Networks


class _Whole(nn.Module):
    def __init__(self, networks: Networks, names: list[str]) -> None:
        super().__init__()
        self.networks, self.names = networks, names

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        return self.networks.from_frames(**dict(zip(self.names, inputs, strict=True))).by_name()


def export(networks: Networks, training: dict[str, object], path: Path) -> None:
    spec, sizes = networks.spec, networks.spec.architecture
    shapes = {name: (sizes.frames, *shape) for name, shape in networks.frame_shapes.items()}
    shapes["past_actions"] = (sizes.action_history, len(spec.free_actions))
    whole, inputs = (
        _Whole(networks, list(shapes)).eval(),
        [torch.ones(1, *s) for s in shapes.values()],
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            whole,
            tuple(inputs),
            input_names=[STORED_NAMES.get(name, name) for name in shapes],
            output_names=[STORED_NAMES.get(name, name) for name in whole(*inputs)],
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # They hold stack traces, with this machine's paths.
    program.model.metadata_props.update(
        format=FORMAT,
        format_version=str(VERSION),
        spec=spec.model_dump_json(),
        training=json.dumps(training),
    )
    write_atomically(path, program.model_proto.SerializeToString())
