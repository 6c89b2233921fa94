"""The packages' shape: no circle, documented public names, and the first release's paths."""

import graphlib
import importlib
import inspect
import pkgutil

import grimp
import pytest

from policy_core.networks import PolicyNetworks
from sim_training import METHODS, TASKS, Cggt, Method, Settings, resolve
from sim_training.moved import MOVED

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


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_leads_to_the_new(old, new):
    then, now = (pkgutil.resolve_name(f"sim_training.{path}") for path in (old, new))
    if ":" in old:
        assert then is now
    else:
        names = {name for name in vars(now) if name[0] != "_" and f"{old}:{name}" not in MOVED}
        # A package's modules have stand-ins of their own.
        names -= {name for name in names if inspect.ismodule(getattr(now, name))}
        assert all(getattr(then, name) is getattr(now, name) for name in names)


def test_a_program_of_the_first_release(spec):
    from sim_training.sweeps.job import Job
    from sim_training.teachers import lift, motions

    from sim_training.settings import Learning

    assert (lift, motions.OPEN) == (TASKS["Lift"].teacher, -1)
    assert Job.__module__ == "sim_training.studies.sweeps.job"
    assert Method("a", "", learner="sim_training.learning.learner:Learner").learner_class is Cggt
    mine = Settings(steps=1, method="sgqn", learning=Learning(saliency_quantile=0.5))
    mine = mine.model_copy(update={"architecture": spec.architecture})
    assert METHODS["sgqn"].build(PolicyNetworks(spec), mine, 1).settings.saliency_quantile == 0.5
    stored = resolve(TASKS["Lift"], "fast", {"method": "sgqn"}, "").model_dump()
    assert Settings.model_validate(stored).method in METHODS
    with pytest.raises(ImportError):
        importlib.import_module("sim_training.sweeps.nothing")
