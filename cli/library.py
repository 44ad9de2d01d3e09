"""Read a folder of meshes to train on, with their rigs."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..core.geometry.mesh import Mesh
from ..core.io.formats.gltf.document import read_container
from ..core.runtime.progress import Progress
from ..core.runtime.worker.client import Call
from ..core.training.rigged import Rigged
from .meshes import read_mesh, reading
from .paths import GLTF, MESHES, SCENES
from .supervisor import Host, Supervisor


@dataclass(frozen=True)
class Folder:
    """Its meshes are read one at a time, as they are asked for. Blender is started only if a file needs it."""

    paths: list[Path]
    with_rigs: bool
    blender: str

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Mesh | Rigged]:
        with ExitStack() as stack:
            supervisor = None
            for path in self.paths:
                if path.suffix.lower() in MESHES and not (self.with_rigs and _is_skinned(path)):
                    yield read_mesh(path)
                    continue
                supervisor = supervisor or stack.enter_context(Supervisor(Host(self.blender)))
                yield supervisor.run(Call(_read_scene, (path.absolute(),)), path)


def mesh_files(folder: Path) -> list[Path]:
    """At any depth, but for hidden ones, such as those that macOS leaves beside each file."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SCENES and path.is_file())
    return sorted(path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts))


def _is_skinned(path: Path) -> bool:
    with reading(path):
        return path.suffix.lower() in GLTF and bool(read_container(path).document.get("skins"))


def _read_scene(path: Path, progress: Progress) -> Mesh | Rigged:
    from ..addon.scene.armature import read_rigged
    from ..addon.scene.character import read_character
    from .opening import open_checked

    return read_rigged(read_character(open_checked(path, ())[0]), str(path))
