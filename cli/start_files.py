"""Read what other programs have made for the filter to start from."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ..core.errors import MeshkinError
from ..core.io.formats.common import MeshFile
from ..core.io.index_lists import read_indices
from ..core.matching.correspondence import Correspondence
from .paths import MAP


def read_point_map(path: Path, source: MeshFile, target: MeshFile) -> Correspondence | np.ndarray:
    if path.suffix.lower() != MAP:
        return read_indices(path, source.mesh, 0)
    found = Correspondence.load(path)
    fits = found.source_fingerprint in source.fingerprints() and found.target_fingerprint in target.fingerprints()
    return found.between(source.mesh, target.mesh) if fits else found


def read_soft_map(path: Path) -> Any:
    with _reading(path, "a dense matrix (.npy) or one from scipy.sparse.save_npz"):
        return (sparse.load_npz(path) if path.suffix.lower() == MAP else np.load(path)).astype(float)


def named_arrays(path: Path | None, *names: str) -> Any:
    if not path:
        return None
    with _reading(path, f"an .npz with the arrays {', '.join(names)}"), np.load(path) as archive:
        return tuple(archive[name].astype(float) for name in names)


@contextmanager
def _reading(path: Path, wanted: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever a damaged file happens to cause
        raise MeshkinError(f"Cannot read {path} as {wanted}: {error}") from error
