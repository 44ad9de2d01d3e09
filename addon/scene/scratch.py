"""Temporary data, and modes that are entered for a moment. None of it outlives its block."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy


def is_unused(block: Any) -> bool:
    """Whether nothing but a fake user keeps it."""
    return block.users <= block.use_fake_user


def remove(blocks: Iterable[Any]) -> None:
    """With the shape keys of any meshes among them, which Blender would leave behind."""
    blocks = set(blocks)
    bpy.data.batch_remove(blocks | {block.shape_keys for block in blocks if getattr(block, "shape_keys", None)})


@contextmanager
def temporary(block: Any) -> Iterator[Any]:
    try:
        yield block
    finally:
        remove([block])


@contextmanager
def own_scene(item: Any) -> Iterator[Any]:
    """A scene that holds nothing but the object, so that evaluating it costs little and disturbs nothing."""
    with temporary(bpy.data.scenes.new("Meshkin")) as scene:
        scene.collection.objects.link(item)
        item.hide_viewport = False
        yield scene


def evaluate(item: Any, scene: Any) -> Any:
    scene.view_layers[0].update()
    return item.evaluated_get(scene.view_layers[0].depsgraph)


def update_transforms(objects: Iterable[Any]) -> None:
    """A script may just have moved something, and Blender does not work out where disabled objects are."""
    context: Any = bpy.context
    graph, collection = context.evaluated_depsgraph_get(), context.scene.collection
    disabled = {item: item.hide_viewport for item in objects if not item.evaluated_get(graph).is_evaluated}
    outside = [item for item in disabled if item not in collection.objects.values()]
    for item in outside:
        collection.objects.link(item)
    for item in disabled:
        item.hide_viewport = False
    context.view_layer.update()
    for item, was_hidden in disabled.items():
        item.hide_viewport = was_hidden
    for item in outside:
        collection.objects.unlink(item)


@contextmanager
def edit_mode(item: Any) -> Iterator[None]:
    """Edit Mode on an object that is in no scene yet. It would take in every selected object, so none is."""
    context: Any = bpy.context
    layer, collection = context.view_layer, context.scene.collection
    active, selected = layer.objects.active, list(layer.objects.selected)
    collection.objects.link(item)
    for other in selected:
        other.select_set(False)
    layer.objects.active = item
    item.select_set(True)
    try:
        with context.temp_override(active_object=item, object=item):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        collection.objects.unlink(item)
        for other in selected:
            other.select_set(True)
        layer.objects.active = active
