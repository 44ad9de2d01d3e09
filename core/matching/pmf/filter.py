"""The product manifold filter (Vestner et al. 2017): smooth a map on both shapes, and project it back onto bijections.

A plan is a matrix with a row for each target sample and a column for each source sample. `match` and `filter_map` both
run this loop, each with its own kernels and projection.
"""

from collections.abc import Callable, Iterable

from ...runtime.backend import Array
from .kernels import ProductKernel


def filter_plan(
    plan: Array,
    kernels: Iterable[ProductKernel],
    project: Callable[[Array], Array],
    after_round: Callable[[ProductKernel, Array], None] | None = None,
) -> Array:
    """One round for each kernel. Wide kernels find the layout, and narrow ones the detail."""
    for kernel in kernels:
        plan = project(kernel.smooth(plan))
        if after_round:
            after_round(kernel, plan)
    return plan
