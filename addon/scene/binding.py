"""Make an object move with a rig: by its modifiers, and as its child."""

from collections.abc import Mapping
from typing import Any

from mathutils import Matrix

from .character import ancestors, skinning_armature

# An Armature modifier's settings, beside its armature.
SKINNING = (
    "use_deform_preserve_volume",
    "use_multi_modifier",
    "use_vertex_groups",
    "use_bone_envelopes",
    "invert_vertex_group",
    "vertex_group",
)


def armature_modifiers(item: Any, rig: Any) -> list[Any]:
    """Those that use the rig, or none."""
    return [one for one in item.modifiers if one.type == "ARMATURE" and one.object in (rig, None)]


def bind_to_rig(item: Any, rig: Any, models: list[Any], group_names: Mapping[str, str], keeps_settings: bool) -> None:
    """Point the object's Armature modifiers at the rig. `models` are the source's, whose settings suit the weights.

    The object keeps a stack or a mask that the artist has set up, and with `keeps_settings` any settings.
    """
    own = armature_modifiers(item, skinning_armature(item))
    if len(own) < 2 and not (own and (keeps_settings or own[0].vertex_group)):
        # A mask that did not come along would leave its modifier on everywhere.
        models = [one for one in models if not one.vertex_group or group_names.get(one.vertex_group)]
        while len(own) < max(len(models), 1):
            own.append(_new_modifier(item, own[-1] if own else None))
        for modifier, model in zip(own, models, strict=False):
            for setting in SKINNING:
                setattr(modifier, setting, getattr(model, setting))
            modifier.vertex_group = group_names.get(model.vertex_group, "")
    for modifier in own:
        modifier.object = rig


def parent_to_rig(item: Any, rig: Any, place: Any, bone: str = "") -> None:
    """Make it the child of the rig or of a bone. With the rig at rest, `place` is its world matrix."""
    if item in ancestors(rig):
        return
    parent = rig.matrix_world
    if bone and not (rest := rig.data.bones[bone]).use_relative_parent:
        parent = parent @ rest.matrix_local @ Matrix.Translation((0, rest.length, 0))
    item.parent, item.parent_type, item.parent_bone = rig, "BONE" if bone else "OBJECT", bone
    item.matrix_parent_inverse = parent.inverted_safe() @ place @ item.matrix_basis.inverted_safe()


def copy_parent(child: Any, rig: Any) -> None:
    """Give a new rig the parent of another object. The rig's own transform is still its place in the world."""
    space = child.matrix_world @ child.matrix_basis.inverted_safe()
    rig.parent, rig.parent_type, rig.parent_bone = child.parent, child.parent_type, child.parent_bone
    rig.matrix_parent_inverse = child.matrix_parent_inverse @ space.inverted_safe()


def _new_modifier(item: Any, after: Any) -> Any:
    modifier = item.modifiers.new("Armature", "ARMATURE")
    kinds = [one.type for one in item.modifiers]
    if after:
        item.modifiers.move(len(kinds) - 1, item.modifiers.find(after.name) + 1)
    elif "SUBSURF" in kinds and "MIRROR" not in kinds[kinds.index("SUBSURF") :]:  # bend the cage, and then smooth it
        item.modifiers.move(len(kinds) - 1, kinds.index("SUBSURF"))
    return modifier
