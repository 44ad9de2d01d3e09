"""Build glTF files piece by piece, as no exporter at hand writes all that the format allows."""

import base64
import json
import struct

import numpy as np

_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


def y_up(points):
    return np.asarray(points)[..., [0, 2, 1]] * [1, 1, -1]


class Gltf(dict):
    """It starts as one mesh on one node, given Z up."""

    def __init__(self, mesh):
        super().__init__(asset={"version": "2.0"}, scene=0, scenes=[{"nodes": [0]}], accessors=[], bufferViews=[])
        self.binary, self.points, self.corners = b"", y_up(mesh.vertices).astype("f4"), mesh.triangles.astype("u2")
        self.attributes = {"POSITION": self.accessor(self.points)}
        self.primitive = {"attributes": self.attributes, "indices": self.accessor(self.corners.ravel())}
        self.node = {"mesh": 0, "name": "Egg"}
        self.update(meshes=[{"primitives": [self.primitive]}], nodes=[self.node])

    def store(self, content):
        place = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(content)}
        self.binary += content + bytes(-len(content) % 4)
        return place

    def view(self, array, **more):
        return self.add("bufferViews", self.store(array.tobytes()) | more)

    def accessor(self, array, **more):
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[array[0].size]
        entry = {"componentType": _COMPONENTS[array.dtype.name], "count": len(array), "type": kind}
        return self.add("accessors", {"bufferView": self.view(array)} | entry | more)

    def add(self, kind, entry):
        self.setdefault(kind, []).append(entry)
        return len(self[kind]) - 1

    def add_root(self, node):
        self["scenes"][0]["nodes"].append(index := self.add("nodes", node))
        return index

    def require(self, extension):
        self.add("extensionsUsed", extension), self.add("extensionsRequired", extension)

    def bind(self, joints, inverse_binds, weights, **more):
        """`weights` are (vertices, joints), for at most four joints."""
        weights = np.pad(weights, ((0, 0), (0, 4 - len(joints)))).astype("f4")
        indices = np.tile(np.arange(4, dtype="u1") % len(joints), (len(weights), 1))
        self.attributes |= {"JOINTS_0": self.accessor(indices), "WEIGHTS_0": self.accessor(weights)}
        matrices = self.accessor(np.array(inverse_binds, "f4").swapaxes(1, 2))
        self.node["skin"] = self.add("skins", {"joints": joints, "inverseBindMatrices": matrices} | more)

    def write(self, path, before=b"", after=b""):
        """The JSON gets something `before` it, and the file something `after` it."""
        buffers = [{"byteLength": len(self.binary)}, *self.get("buffers", [])]
        if path.suffix == ".gltf":
            buffers[0]["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        content = before + json.dumps(self | {"buffers": buffers}).encode()
        if path.suffix != ".gltf":
            content += b" " * (-len(content) % 4)
            chunks = struct.pack("<I4s", len(content), b"JSON") + content
            chunks += struct.pack("<I4s", len(self.binary), b"BIN") + self.binary
            content = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
        path.write_bytes(content + after)
        return path
