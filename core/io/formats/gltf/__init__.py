"""glTF 2.0: `.gltf`, `.glb` and `.vrm`.

Read here, as trimesh has no sparse or normalised accessors, fans, skins or instancing, and other libraries stop at
the JSON.
"""
