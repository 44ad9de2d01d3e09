"""Make a fitted rig's constraints leave it at rest."""

from typing import Any

from .scratch import evaluate, own_scene

_LENGTHS = {"STRETCH_TO": "rest_length", "LIMIT_DISTANCE": "distance"}
# Radians that a constraint rotates its bone at rest. Less is rounding, and more is meant, and no error of the fit.
_STILL, _SLIGHT = 1e-4, 0.35


def refit_constraints(rig: Any, original: Any, earlier: Any) -> None:
    """Rest lengths and inverses are taken afresh. A constraint on another object, which is by the source, is muted.

    In a copy of an `earlier` fit, such a constraint may be the artist's, and is left alone.
    """
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            target = getattr(constraint, "target", None)
            if target not in (None, rig):
                constraint.enabled = constraint.enabled and bool(earlier)
            elif target and constraint.subtarget in rig.data.bones:
                if setting := _LENGTHS.get(constraint.type):
                    # From the source's where it has one, or each fit would add to the last one's error.
                    model = _namesake(original, bone, constraint) or _namesake(earlier, bone, constraint)
                    old, new = _distance(model.id_data, bone.name, model), _distance(rig, bone.name, constraint)
                    setattr(constraint, setting, getattr(model, setting) * new / (old or new or 1))
                elif constraint.type == "CHILD_OF":
                    rest = rig.matrix_world @ rig.data.bones[constraint.subtarget].matrix_local
                    constraint.inverse_matrix = rest.inverted_safe()


def _namesake(armature: Any, bone: Any, constraint: Any) -> Any:
    own = armature.pose.bones[bone.name].constraints.get(constraint.name) if bone.name in armature.pose.bones else None
    return own if own and own.type == constraint.type and own.subtarget == constraint.subtarget else None


def residual_poses(rig: Any) -> dict[str, tuple[Any, Any, Any]]:
    """The head, tail and Z axis of each bone that constraints still rotate a little, as an eye that tracks a control.

    With those as its rest, the mesh stays as it is.
    """
    if not any(bone.constraints for bone in rig.pose.bones):
        return {}
    with own_scene(rig) as scene:
        posed = evaluate(rig, scene).pose.bones
        angles = [bone.matrix_channel.to_quaternion().angle for bone in posed]
        return {
            bone.name: (bone.head.copy(), bone.tail.copy(), bone.z_axis.copy())
            for bone, angle in zip(posed, angles, strict=True)
            if _STILL < angle < _SLIGHT
        }


def _distance(armature: Any, name: str, constraint: Any) -> float:
    goal = armature.data.bones[constraint.subtarget]
    return (goal.head_local.lerp(goal.tail_local, constraint.head_tail) - armature.data.bones[name].head_local).length
