"""How large the images of a transfer may be."""

from ..errors import MeshkinError

LONGEST_SIDE = 8192  # of an image that is resampled or made. At twice that, one image takes over 5 GB
MOST_PIXELS = 2**30  # of one set of new images with all their tiles: 64 of 4096 pixels across, which take 4 GB


def check_texture_size(size: int) -> None:
    if size > LONGEST_SIDE:
        raise MeshkinError(f"The texture size is {size:,}, and the limit is {LONGEST_SIDE:,}.")


def check_original(name: str, width: int, height: int) -> None:
    if max(width, height) > LONGEST_SIDE:
        raise MeshkinError(
            f"The image {name} is {width:,} by {height:,} pixels, and the limit is {LONGEST_SIDE:,} across. "
            "Scale it down, or leave textures out."
        )


def check_new_images(sides: list[int], tiles: int) -> None:
    if (pixels := tiles * sum(side**2 for side in sides)) > MOST_PIXELS:
        raise MeshkinError(
            f"The new images would have {pixels:,} pixels on {tiles} UV tiles, and the limit is {MOST_PIXELS:,}. "
            "Give a smaller texture size."
        )
