"""Save the open scene, whole or not at all, in the formats that Blender knows."""

import base64
import hashlib
import json
import struct
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import MeshkinError
from ...core.io.files import beside, check_replaceable, check_room, make_durable, move_over, replacing
from ..scene.character import skinning_armature
from ..scene.flattening import flatten
from ..transfer.summary import Kind, Summary
from .imports import USD, operate
from .staging import stage
from .timeline import clips_as_takes, clips_in_turn, is_animated

TEXTURES = "textures"
_blender: Any = bpy
_EXTENSIONS = {"JPEG": ".jpg", "OPEN_EXR": ".exr", "TARGA": ".tga", "TARGA_RAW": ".tga", "TIFF": ".tif"}


def save_scene(path: Path, inputs: Collection[Path] = (), named: Collection[Any] = ()) -> list[Path]:
    """Returns the files written: `path`, and for OBJ and USD the materials and images beside it.

    Saving in another format than Blender's own uses the scene up, and leaves out what is hidden and not `named`.
    """
    suffix, failure = path.suffix.lower(), f"Blender cannot write {path}"
    if suffix == ".blend":  # in its final folder, as its links are made relative to that
        with replacing(path.absolute()) as scratch:
            operate(_write_blend, scratch, failure)
            check_room(scratch)
        return [path]
    stage(named)
    with beside(path.absolute()) as folder:
        folder.mkdir()
        main = folder / (path.stem.encode(errors="replace").decode() + suffix)  # exporters take only UTF-8 names
        try:
            operate(_WRITERS[suffix], main, failure)
        except MeshkinError:
            probe = folder / "probe"
            probe.touch()
            check_room(probe)  # a full disk is a cause that Blender does not always name
            raise
        moves = {one: path.parent / one.relative_to(folder) for one in folder.rglob("*") if one.is_file()}
        del moves[main]
        written = [path, *moves.values()]
        # Outputs share their images, and another worker may be reading one.
        moves = {staged: final for staged, final in moves.items() if not _is_there(staged, final)}
        _check_companions(moves.values(), path, inputs)
        moves[main] = path  # last, so that it never appears without the others
        for staged, final in moves.items():
            check_replaceable(final)
            check_room(staged)
            make_durable(staged)
        for staged, final in moves.items():
            final.parent.mkdir(exist_ok=True)
            move_over(staged, final)
    return written


def describe_contents(path: Path, summary: Summary, targets: list[Any]) -> str:
    """In words, what a file of that format holds of a transfer to these objects, and what it cannot."""
    if (suffix := path.suffix.lower()) == ".blend":
        return summary.words()
    name, kinds = _LACKING[".usd" if suffix in USD else suffix.replace(".gltf", ".glb")]
    if suffix in USD and summary.counts[Kind.ACTION] > 1:
        summary = replace(summary, remarks=["the actions follow each other on one timeline", *summary.remarks])
    unbound = set() if any(map(skinning_armature, targets)) else {Kind.BONE_GROUP}
    return summary.words({Kind.MASK, Kind.EDGE_ATTRIBUTE, *kinds, *unbound}, name)


def _is_there(staged: Path, final: Path) -> bool:
    return final.exists() and final.read_bytes() == staged.read_bytes()


def _check_companions(companions: Iterable[Path], path: Path, inputs: Collection[Path]) -> None:
    """A file beside the output is replaced only if it belongs to an earlier output of that name."""
    for final in companions:
        if final.exists() and final.parent == path.parent:
            is_input = any(one.exists() and final.samefile(one) for one in inputs)
            if is_input or not path.exists():
                raise MeshkinError(f"Writing {path} would replace {final}, which is another file's. Rename the output.")


def _write_blend(path: str) -> set[str]:
    return _blender.ops.wm.save_as_mainfile(filepath=path, copy=True, compress=True)


def _write_glb(path: str) -> set[str]:
    return _blender.ops.export_scene.gltf(
        filepath=path,
        export_format="GLB",
        use_active_scene=True,
        export_cameras=True,
        export_lights=True,
        export_extras=True,
        export_anim_single_armature=False,  # or a lone armature would get every action of the file
        export_all_influences=True,
    )


def _write_gltf(path: str) -> set[str]:
    """As one file, with its buffer inside. Blender offers that only behind a preference."""
    binary = Path(path).with_suffix(".glb")
    result = _write_glb(str(binary))
    content = binary.read_bytes()
    binary.unlink()
    end = 20 + struct.unpack_from("<I", content, 12)[0]
    document = json.loads(content[20:end])
    buffer = document["buffers"][0]
    encoded = base64.b64encode(content[end + 8 : end + 8 + buffer["byteLength"]]).decode("ascii")
    buffer["uri"] = f"data:application/octet-stream;base64,{encoded}"
    Path(path).write_text(json.dumps(document), "utf-8")
    return result


def _write_fbx(path: str) -> set[str]:
    """With a take for each clip. By default there would be one for each action on each object that it could fit."""
    _lay_out_images(Path(_blender.app.tempdir) / TEXTURES)
    return _blender.ops.export_scene.fbx(
        filepath=path,
        add_leaf_bones=False,
        path_mode="COPY",
        embed_textures=True,
        use_custom_props=True,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=clips_as_takes(_blender.context.scene),
        bake_anim=is_animated(_blender.context.scene),
    )


def _write_obj(path: str) -> set[str]:
    _lay_out_images(Path(path).parent / TEXTURES)
    coloured = any(item.type == "MESH" and item.data.color_attributes for item in _blender.context.scene.objects)
    return _blender.ops.wm.obj_export(filepath=path, path_mode="RELATIVE", export_colors=coloured)


def _write_usd(path: str) -> set[str]:
    _lay_out_images(Path(_blender.app.tempdir) / TEXTURES if path.endswith(".usdz") else Path(path).parent / TEXTURES)
    clips_in_turn(_blender.context.scene)
    textures = "NEW" if path.endswith(".usdz") else "KEEP"
    return _blender.ops.wm.usd_export(
        filepath=path,
        export_textures_mode=textures,
        convert_world_material=False,
        export_animation=is_animated(_blender.context.scene),
    )


def _lay_out_images(folder: Path) -> None:
    """Wire the scene's images up plainly, in files named by their content, so that outputs can share one folder."""
    _blender.data.orphans_purge(do_recursive=True)
    for material in _blender.data.materials:
        flatten(material)
    for image in (one for one in _blender.data.images if one.type in ("IMAGE", "UV_TEST") and not one.library):
        if not image.size[0]:  # its file is missing
            continue
        if image.is_dirty or not image.packed_file:
            image.pack()
        tiles = {one.tile_number: one.packed_file.data for one in image.packed_files}
        digest = hashlib.blake2b(b"".join(tiles.values()), digest_size=6).hexdigest()
        extension = _EXTENSIONS.get(image.file_format, f".{image.file_format.lower()}")
        name = f"{bpy.path.clean_name(image.name)}-{digest}{'.<UDIM>' * (image.source == 'TILED')}{extension}"
        folder.mkdir(exist_ok=True)
        for number, content in tiles.items():
            (folder / name.replace("<UDIM>", str(number))).write_bytes(content)
        image.unpack(method="REMOVE")
        image.filepath = str(folder / name)


_OF_A_RIG = (Kind.BONE_GROUP, Kind.RIG, Kind.ACTION, Kind.SHAPE_KEY, Kind.WRAP_KEY)
_LACKING: dict[str, tuple[str, tuple[Kind, ...]]] = {  # beside masks and attributes of edges, which none holds
    ".glb": ("glTF", (Kind.ATTRIBUTE,)),
    ".fbx": ("FBX", (Kind.ATTRIBUTE, Kind.OTHER_TEXTURE)),
    ".usd": ("USD", (Kind.OTHER_TEXTURE,)),
    ".obj": ("OBJ", (Kind.ATTRIBUTE, Kind.OTHER_TEXTURE, Kind.FURTHER_UV_MAP, *_OF_A_RIG)),
}
_WRITERS: dict[str, Callable[[str], set[str]]] = {
    ".glb": _write_glb,
    ".gltf": _write_gltf,
    ".fbx": _write_fbx,
    ".obj": _write_obj,
    **dict.fromkeys(USD, _write_usd),
}
