"""Read images into arrays, and make new ones that are packed into the file."""

import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import MeshkinError
from ...core.options.image_limits import check_original
from ...core.transfer.textures.sampling import Tiles
from .scratch import temporary

_SUFFIXES = {"PNG": ".png", "OPEN_EXR": ".exr"}


def read_image(image: Any) -> Tiles:
    for width, height in _stated_sizes(image):
        check_original(image.name, width, height)
    if image.source != "TILED":
        return {(0, 0): _pixels(image, image.name)}
    # Blender shows Python the first tile alone.
    with tempfile.TemporaryDirectory() as folder:
        _size(image, image.name)
        image.save(filepath=str(Path(folder) / "tile.<UDIM>.image"), save_copy=True)
        tiles = {}
        for path in sorted(Path(folder).iterdir()):
            v, u = divmod(int(path.name.split(".")[1]) - 1001, 10)
            with temporary(bpy.data.images.load(str(path))) as tile:
                _copy_colour_settings(tile, image)
                tiles[u, v] = _pixels(tile, image.name)
        return tiles


def new_image(name: str, tiles: Tiles, like: Any) -> Any:
    """With the colour space, alpha and depth of another image, or else sRGB. A PNG, unless it holds true floats."""
    if like is None:
        with temporary(bpy.data.images.new("Meshkin", 1, 1, alpha=True)) as plain:
            return new_image(name, tiles, plain)
    is_float = next(iter(tiles.values())).dtype != np.uint8
    # Blender does not save the colours of a see-through 16-bit PNG as it read them, so that becomes an EXR too.
    is_16_bit = like.source != "GENERATED" and like.file_format in ("PNG", "TIFF")
    is_16_bit = is_16_bit and (like.colorspace_settings.is_data or like.colorspace_settings.name == "sRGB")
    is_16_bit = is_16_bit and all(one.max() < 1.001 and one[..., 3].min() > 0.999 for one in tiles.values())
    kind = "OPEN_EXR" if is_float and not is_16_bit else "PNG"
    tiled, suffix = list(tiles) != [(0, 0)], _SUFFIXES[kind]
    with tempfile.TemporaryDirectory() as folder:
        stem = bpy.path.clean_name(name)
        for (u, v), pixels in tiles.items():
            path = Path(folder) / (f"{stem}.{1001 + u + 10 * v}{suffix}" if tiled else f"{stem}{suffix}")
            _save(pixels, like, kind, path)
        image: Any = bpy.data.images.load(str(path))
        if tiled:
            image.source = "TILED"
            image.reload()
        _copy_colour_settings(image, like, kind)
        image.use_half_precision = like.use_half_precision
        image.pack()
    image.name, image.filepath_raw = name, f"//textures/{Path(image.filepath_raw).name}"
    for packed in image.packed_files:
        packed.filepath = f"//textures/{Path(packed.filepath).name}"
    return image


def _save(pixels: np.ndarray, like: Any, kind: str, path: Path) -> None:
    is_float, (height, width) = pixels.dtype != np.uint8, pixels.shape[:2]
    has_alpha = like.depth in (16, 32, 64, 128) and (like.depth != 32 or not is_float)
    with temporary(bpy.data.images.new("Meshkin", width, height, alpha=has_alpha, float_buffer=is_float)) as image:
        # Linear floats are left to Blender to turn into sRGB. Told that they are sRGB, its releases disagree.
        if not is_float or like.colorspace_settings.is_data or kind != "PNG":
            _copy_colour_settings(image, like, kind)
        image.pixels.foreach_set(pixels.ravel() if is_float else pixels.ravel() * np.float32(1 / 255))
        if kind == "PNG":
            image.file_format = kind
            image.save(filepath=str(path))
        else:  # packing writes the floats as they are, and saving would convert them for display
            image.pack()
            path.write_bytes(image.packed_file.data)


def _copy_colour_settings(image: Any, other: Any, kind: str = "PNG") -> None:
    """Blender hands over a float image's colours linear and premultiplied, which is how an EXR holds them."""
    if kind == "PNG" or other.colorspace_settings.is_data:
        image.colorspace_settings.name = other.colorspace_settings.name
    if kind == "PNG" or other.alpha_mode != "STRAIGHT":
        image.alpha_mode = other.alpha_mode


def image_files(image: Any) -> list[Path]:
    """One for each tile."""
    name = bpy.path.abspath(image.filepath, library=image.library)
    return [Path(name.replace("<UDIM>", str(tile.number))) for tile in image.tiles]


def _stated_sizes(image: Any) -> list[tuple[int, int]]:
    """Each tile's width and height, from its file's header. Blender would load the image to tell."""
    if image.has_data:
        return [tuple(image.size)]
    if image.source == "GENERATED":
        return [(image.generated_width, image.generated_height)]
    bpy.utils.expose_bundled_modules()
    from OpenImageIO import ImageInput

    sizes = []
    with tempfile.TemporaryDirectory() as folder:
        copies = [Path(folder) / f"{number}.image" for number in range(len(image.packed_files))]
        for copy, packed in zip(copies, image.packed_files, strict=True):
            copy.write_bytes(packed.packed_file.data)
        for file in filter(None, (ImageInput.open(str(path)) for path in copies or image_files(image))):
            sizes.append((file.spec().width, file.spec().height))
            file.close()
    return sizes


def _size(image: Any, name: str) -> tuple[int, int]:
    """Asking makes Blender load the image."""
    width, height = image.size
    if not width * height:
        raise MeshkinError(f"The image {name} cannot be read. Find its file, or leave textures out.")
    return width, height


def _pixels(image: Any, name: str) -> np.ndarray:
    width, height = _size(image, name)
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    if image.channels < 4:
        pixels = np.dstack([np.broadcast_to(pixels[..., :3], (height, width, 3)), np.ones_like(pixels[..., 0])])
    if image.is_float:
        return pixels
    pixels *= 255
    return np.rint(pixels, out=pixels).astype(np.uint8)
