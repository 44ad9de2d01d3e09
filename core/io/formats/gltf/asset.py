"""A glTF file, checked and unpacked, and put right where Blender would read it otherwise than the format says."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from .buffers import FLOAT, MESHOPT, Accessors, read_views
from .document import Json, as_glb, linked_file, mesh_nodes, primitives, read_container
from .limits import DRACO, check_limits
from .nodes import Tree

# How the names begin of required extensions that Blender would refuse, and can do without.
_NOT_FOR_BLENDER = (*MESHOPT, "VRM")


@dataclass(frozen=True, eq=False)
class Asset:
    path: Path
    document: Json  # with a default scene
    accessors: Accessors
    is_changed: bool

    @property
    def needs_draco(self) -> bool:
        return DRACO in self.document.get("extensionsRequired", [])

    def for_blender(self) -> bytes | None:
        """A GLB if the file itself will not do, with whole paths to the images, as it will not be beside them."""
        if not self.is_changed:
            return None
        binary, views = bytearray(), []
        for view, content in zip(self.document.get("bufferViews", []), self.accessors.views, strict=True):
            stride = {"byteStride": view["byteStride"]} if "byteStride" in view else {}
            views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(content), **stride})
            binary += content
            binary += bytes(-len(binary) % 4)
        images = [
            image | {"uri": quote(file.absolute().as_posix())} if (file := linked_file(self.path, image)) else image
            for image in self.document.get("images", [])
        ]
        parts = {"buffers": [{"byteLength": len(binary)}], "bufferViews": views, "images": images}
        return as_glb(self.document | parts, bytes(binary))


def read_asset(path: Path) -> Asset:
    container = read_container(path)
    document = container.document
    check_limits(path, document)
    accessors = Accessors(document, read_views(path, container))
    changes = [repair(document) for repair in (_drop_requirements, _choose_scene, _root_quantised_skins)]
    return Asset(path, document, accessors, any(changes) or not container.is_exact)


# Each of these returns whether Blender must be given the change.


def _drop_requirements(document: Json) -> bool:
    required = document.get("extensionsRequired", [])
    document["extensionsRequired"] = [name for name in required if not name.startswith(_NOT_FOR_BLENDER)]
    document.setdefault("extensionsUsed", required)
    return document["extensionsRequired"] != required


def _choose_scene(document: Json) -> bool:
    """With no default scene Blender would show every node. Viewers show the first scene, if there is one."""
    tree = Tree(document)
    if "scene" in document and document.get("scenes"):
        return False
    had_scenes = bool(document.get("scenes"))
    document |= {"scene": 0, "scenes": document.get("scenes") or [{"nodes": tree.roots}]}
    return not had_scenes or len(tree.descendants(document["scenes"][0].get("nodes", []))) != len(tree.nodes)


def _root_quantised_skins(document: Json) -> bool:
    """Give the top joints a parent that has no inverse bind matrix, so that they rest where their nodes stand.

    Those matrices undo a skinned mesh's quantisation too, and Blender would take that for the skeleton's place.
    """
    skins = [
        document["skins"][node["skin"]]
        for _, node in mesh_nodes(document)
        for one in primitives(document, node)
        if "skin" in node and document["accessors"][one["attributes"]["POSITION"]]["componentType"] != FLOAT
    ]
    for skin in skins:
        skin.pop("skeleton", None)
    if skins and (tops := {joint for skin in skins for joint in skin["joints"]} & set(Tree(document).roots)):
        for scene in (scene for scene in document["scenes"] if tops & set(scene.get("nodes", []))):
            scene["nodes"] = [*(index for index in scene["nodes"] if index not in tops), len(document["nodes"])]
        document["nodes"].append({"name": "Armature", "children": sorted(tops)})
    return bool(skins)
