"""Writes a checkpoint as one ONNX file, with its spec inside."""

from __future__ import annotations

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from policy_core.io.files import write_atomically
from policy_core.io.onnx_file import FORMAT, SMALLEST_SIDE, STORED_NAMES, VERSION
from policy_core.models.networks import Networks


class _Whole(nn.Module):
    def __init__(self, networks: Networks, names: list[str]) -> None:
        super().__init__()
        self.networks, self.names = networks, names

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        return self.networks.from_frames(**dict(zip(self.names, inputs, strict=True))).by_name()


class _Parts(nn.Module):
    """Side by side, with each input and output named after its part."""

    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.networks = networks

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        given, outputs = iter(inputs), dict[str, Tensor]()
        for part, shapes in self.networks.part_shapes.items():
            answer = self.networks.get_submodule(part)(**{name: next(given) for name in shapes})
            outputs |= {f"{part}.{name}": each for name, each in answer._asdict().items()}
        return outputs


def _graph(networks: Networks) -> tuple[nn.Module, dict[str, Tensor], Any]:
    """What is exported, an example of its inputs, and which of their sizes are free."""
    if parts := networks.part_shapes:
        side = SMALLEST_SIDE * torch.export.Dim("blocks", min=1, max=64)
        inputs, free = {}, []
        for part, shapes in parts.items():
            batch = torch.export.Dim(f"{part}_batch", min=1, max=4096)
            for name, shape in shapes.items():
                inputs[f"{part}.{name}"] = torch.ones(
                    2, *(size or 4 * SMALLEST_SIDE for size in shape)
                )
                free.append({0: batch} | {n: side for n, size in enumerate(shape, 1) if not size})
        return _Parts(networks), inputs, (tuple(free),)
    spec, sizes = networks.spec, networks.spec.architecture
    stacks = {name: (sizes.frames, *shape) for name, shape in networks.frame_shapes.items()}
    stacks |= spec.told
    return _Whole(networks, list(stacks)), {k: torch.ones(1, *s) for k, s in stacks.items()}, None


def export(networks: Networks, training: dict[str, object], path: Path) -> None:
    graph, inputs, free = _graph(networks)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            graph.eval(),
            tuple(inputs.values()),
            input_names=[STORED_NAMES.get(name, name) for name in inputs],
            output_names=[STORED_NAMES.get(name, name) for name in graph(*inputs.values())],
            dynamic_shapes=free,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # They hold stack traces, with this machine's paths.
    program.model.metadata_props.update(
        format=FORMAT,
        format_version=str(VERSION),
        spec=networks.spec.model_dump_json(),
        training=json.dumps(training),
    )
    write_atomically(path, program.model_proto.SerializeToString())
