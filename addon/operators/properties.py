"""The choices of a match and of a transfer as Blender's properties, shared by the panel and the operators."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

from ...core.options.image_limits import LONGEST_SIDE

GARMENT = {"AUTO": None, "YES": True, "NO": False}


class MatchChoices:
    garment: EnumProperty(
        name="Garment",
        description="Whether the target is worn over the source, and so belongs to the skin under it",
        items=[
            ("AUTO", "Recognise", "Decide from how the target sits on the source"),
            ("YES", "Yes", "Take each point from the nearest skin"),
            ("NO", "No", "Match the shapes, wherever they stand"),
        ],
    )
    posed: BoolProperty(
        name="Posed Source", description="Match the source in its present pose and with its shape keys, not at rest"
    )
    mirrored: BoolProperty(name="Swap Left and Right", description="Match the target's left with the source's right")
    symmetry: BoolProperty(
        name="Symmetry", description="Make left and right agree, where both meshes are symmetric", default=True
    )
    model: StringProperty(
        name="Model",
        description="A model that was trained on your own meshes. Leave it empty for Meshkin's own",
        subtype="FILE_PATH",
        options={"PATH_SUPPORTS_BLEND_RELATIVE"},
    )
    adapt: BoolProperty(name="Adapt", description="Train on these two meshes first. Needs a Python that has torch")


class TransferChoices:
    """These have the names of the core's `Choices`."""

    vertex_groups: BoolProperty(
        name="Vertex Groups", description="Carry weights and masks, replacing the target's bone weights", default=True
    )
    groups: StringProperty(
        name="Only Groups", description="Carry only these groups: names with commas between, and * for any letters"
    )
    mask: StringProperty(name="Mask", description="Write weights and shape keys only within this group of the target")
    selected_only: BoolProperty(
        name="Selected Only", description="Write weights and shape keys only to the target's selected vertices"
    )
    mix: FloatProperty(
        name="Mix",
        description="How much of the new weights to lay over the old",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    influences: IntProperty(
        name="Influences", description="The most bones on a vertex. At 0, as many as the source has", min=0, soft_max=8
    )
    rig: BoolProperty(
        name="Rig", description="Fit a copy of the source's armature inside the target, and bind it", default=True
    )
    armature: StringProperty(name="Bind To", description="Bind to this armature, in place of a fitted copy")
    actions: BoolProperty(
        name="Actions", description="Give the rig copies of the source's actions, made to suit it", default=True
    )
    rest_pose: BoolProperty(name="Take Rest Pose", description="Bend the target itself into the source's rest pose")
    uvs: BoolProperty(
        name="UVs", description="Add the source's UV maps, and its materials if the target has none", default=True
    )
    cut_seams: BoolProperty(
        name="Cut Seams", description="Cut the target's faces along the source's seams. This adds vertices"
    )
    textures: EnumProperty(
        name="Textures",
        description="Resample the source's images into the target's own UVs",
        items=[
            ("AUTO", "If Unwrapped", "If the target has UVs, and no textures or colouring of its own"),
            ("ALWAYS", "Always", "Also over the target's own look. A target with no usable UVs is unwrapped"),
            ("NEVER", "Never", "Make no images"),
        ],
    )
    texture_size: IntProperty(
        name="Size",
        description="Of the new images. At 0, large enough to keep the originals' detail",
        min=0,
        soft_max=LONGEST_SIDE,  # past a hard one, Blender would change a script's value without a word
        subtype="PIXEL",
    )
    shape_keys: BoolProperty(
        name="Shape Keys",
        description="Add the source's shape keys and their drivers, turned to suit the target",
        default=True,
    )
    attributes: BoolProperty(
        name="Attributes",
        description="Carry colours, sharp edges, creases, custom normals and other attributes",
        default=True,
    )
    shape: EnumProperty(
        name="Shape",
        description="Give one mesh the other's shape",
        items=[
            ("NONE", "None", "Leave the shapes alone"),
            ("WRAP", "Wrap Target", "The target's topology in the source's shape"),
            ("RETOPOLOGY", "Retopologise", "A copy of the source, in the target's shape"),
        ],
    )
    shape_as: EnumProperty(
        name="As",
        description="How the new shape is kept",
        items=[("KEY", "Shape Key", "As a shape key"), ("OBJECT", "Object", "As the rest shape of a new object")],
    )


def values(holder: Any, kind: type) -> dict[str, Any]:
    """One of those sets of choices, from the panel's settings or from an operator."""
    return {name: getattr(holder, name) for name in kind.__annotations__}
