"""Draw the side-by-side view over the viewport. Nothing here touches the file."""

import colorsys
import re
import zlib
from functools import cache
from typing import Any

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from .pane import Pane

STYLES = {"PLAIN": 0, "COLOURS": 1, "CHECKER": 2, "CONFIDENCE": 3, "POSE": 2}
RADIUS = 10  # of a marker, in the interface's units
_BACKGROUND = (0.05, 0.05, 0.055, 1.0)

_VERTEX = """
void main() {
  gl_Position = matrix * vec4(position, 1.0);
  place = position;
  shown = value;
}
"""
# Colours are linear. Confidence runs from red to blue, which most colour-blind people can also tell apart.
_FRAGMENT = """
void main() {
  vec3 colour = vec3(0.55);
  if (style == 1 || style == 2) {
    colour = pow(0.58 + 0.38 * sin(shown * vec3(11.0, 20.0, 9.0) + shown.zxy * 6.0 + vec3(0.5, 0.0, 0.0)), vec3(2.2));
  }
  if (style == 2) {
    vec3 cell = floor(shown * 28.0 + 0.37);
    colour *= 0.45 + 0.55 * mod(cell.x + cell.y + cell.z, 2.0);
  }
  if (style == 3) {
    colour = mix(vec3(0.75, 0.02, 0.02), vec3(0.9, 0.7, 0.15), smoothstep(0.15, 0.5, shown.x));
    colour = mix(colour, vec3(0.12, 0.35, 0.75), smoothstep(0.5, 0.85, shown.x));
  }
  vec3 normal = normalize(cross(dFdx(place), dFdy(place)));
  result = vec4(colour * (0.15 + 0.85 * abs(dot(normal, light))), 1.0);
}
"""


def unit_size() -> float:
    context: Any = bpy.context
    return context.preferences.system.ui_scale or 1.0


def marker_colour(name: str) -> tuple[float, ...]:
    number = int(found[0]) if (found := re.match(r"\d+", name)) else zlib.crc32(name.encode())
    return (*colorsys.hsv_to_rgb(number * 0.382 % 1, 0.7, 1), 1)


def clear() -> None:
    gpu.state.depth_mask_set(True)
    gpu.state.active_framebuffer_get().clear(color=_BACKGROUND, depth=1.0)
    gpu.state.depth_mask_set(False)


def draw_pane(pane: Pane, style: str, width: int, height: int) -> None:
    shader: Any = _shader()
    if pane.batch is None:
        content: Any = {"position": pane.vertices.astype(np.float32), "value": pane.values.astype(np.float32)}
        indices: Any = pane.triangles.astype(np.int32)
        pane.batch = batch_for_shader(shader, "TRIS", content, indices=indices)
    shader.bind()
    shader.uniform_float("matrix", Matrix(pane.matrix(width, height).tolist()))
    shader.uniform_float("light", (np.array([-0.3, 0.4, 0.87]) @ pane.rotation).tolist())
    shader.uniform_int("style", STYLES[style])
    whole = gpu.state.scissor_get()
    gpu.state.scissor_test_set(True)
    gpu.state.scissor_set(*(int(side) for side in pane.box))
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    pane.batch.draw(shader)
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")
    gpu.state.scissor_set(*whole)


def draw_disc(pixel: np.ndarray, radius: float, colour: tuple[float, ...]) -> None:
    angles = np.linspace(0, 2 * np.pi, 25)
    outline = pixel + radius * unit_size() * np.column_stack([np.cos(angles), np.sin(angles)])
    fan = np.stack([np.broadcast_to(pixel, outline[1:].shape), outline[:-1], outline[1:]], axis=1).reshape(-1, 2)
    shader: Any = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", colour)
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "TRIS", {"pos": fan.tolist()}).draw(shader)
    gpu.state.blend_set("NONE")


def draw_marker(pixel: np.ndarray, name: str, is_active: bool, is_hidden: bool) -> None:
    alpha = 0.35 if is_hidden else 1
    draw_disc(pixel, RADIUS + (3 if is_active else 1), (1, 1, 1, alpha) if is_active else (0, 0, 0, alpha))
    draw_disc(pixel, RADIUS, (*marker_colour(name)[:3], alpha))
    if len(name) <= 3:
        draw_text(pixel, name, 11, (0, 0, 0, alpha))
    else:
        draw_text(pixel + np.array([0, 2 * RADIUS * unit_size()]), name, 11, (1, 1, 1, alpha))


def draw_text(middle: np.ndarray, text: str, size: float, colour: tuple[float, ...] = (0.9, 0.9, 0.9, 1)) -> None:
    blf.size(0, size * unit_size())
    blf.color(0, *colour)
    blf.position(0, middle[0] - blf.dimensions(0, text)[0] / 2, middle[1] - 0.36 * size * unit_size(), 0)
    blf.draw(0, text)


@cache
def _shader() -> Any:
    types: Any = gpu.types
    between, info = types.GPUStageInterfaceInfo("meshkin_between"), types.GPUShaderCreateInfo()
    between.smooth("VEC3", "place")
    between.smooth("VEC3", "shown")
    for kind, name in (("MAT4", "matrix"), ("VEC3", "light"), ("INT", "style")):
        info.push_constant(kind, name)
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC3", "value")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)
