"""The packages' shape: no circle, and documented public names."""

import graphlib
import importlib

import grimp
import pytest

PACKAGES = ("policy_core", "sim_training", "crl_training")


def test_no_modules_import_one_another_in_a_circle():
    """Lint compares siblings, and so misses a circle through a package's `__init__`."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules


@pytest.mark.parametrize("name", PACKAGES)
def test_every_public_class_and_function_has_a_docstring(name):
    package = importlib.import_module(name)
    for each in filter(callable, (getattr(package, public) for public in package.__all__)):
        # A dataclass without one is given its signature.
        assert each.__doc__ and not each.__doc__.startswith(f"{each.__name__}("), each
