"""Writes the inputs on which cost must follow what is seen: many instances, many textures, and one dense surface."""

import io
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from measuring import grid_triangles
from numpy.typing import NDArray
from PIL import Image

Json = dict[str, Any]


class Glb:
    """A binary glTF file under construction. Each method returns the index of what it added."""

    def __init__(self) -> None:
        self.document: Json = {}
        self.body = io.BytesIO()

    def append(self, array: str, item: Json) -> int:
        self.document.setdefault(array, []).append(item)
        return len(self.document[array]) - 1

    def buffer_view(self, data: bytes) -> int:
        start = self.body.tell()
        self.body.write(data.ljust(math.ceil(len(data) / 4) * 4, b"\0"))
        return self.append("bufferViews", {"buffer": 0, "byteOffset": start, "byteLength": len(data)})

    def vectors(self, rows: NDArray[Any]) -> int:
        floats = rows.astype("<f4")
        limits = {"min": floats.min(0).tolist(), "max": floats.max(0).tolist()}
        layout = {"componentType": 5126, "type": f"VEC{rows.shape[1]}", "count": len(rows)}
        return self.append("accessors", layout | limits | {"bufferView": self.buffer_view(floats.tobytes())})

    def grid_mesh(self, positions: NDArray[Any], picture: Image.Image | None = None) -> int:
        """A two-sided surface through an array of rows × columns × 3 positions, with the picture stretched over it."""
        rows, columns, _ = positions.shape
        indices = grid_triangles(columns, rows).astype("<u4")
        layout = {"componentType": 5125, "type": "SCALAR", "count": indices.size}
        attributes = {"POSITION": self.vectors(positions.reshape(-1, 3))}
        finish: Json = {"metallicFactor": 0}
        if picture:
            png = io.BytesIO()
            picture.save(png, "PNG", compress_level=1)
            image = self.append("images", {"mimeType": "image/png", "bufferView": self.buffer_view(png.getvalue())})
            finish["baseColorTexture"] = {"index": self.append("textures", {"source": image})}
            attributes["TEXCOORD_0"] = self.vectors(np.dstack(unit_square(columns, rows)).reshape(-1, 2))
        primitive = {
            "attributes": attributes,
            "indices": self.append("accessors", layout | {"bufferView": self.buffer_view(indices.tobytes())}),
            "material": self.append("materials", {"doubleSided": True, "pbrMetallicRoughness": finish}),
        }
        return self.append("meshes", {"primitives": [primitive]})

    def save(self, path: Path) -> None:
        body = self.body.getvalue()
        scene = {"nodes": list(range(len(self.document["nodes"])))}
        whole = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [scene], "buffers": [{"byteLength": len(body)}]}
        text = json.dumps(self.document | whole).encode()
        text = text.ljust(math.ceil(len(text) / 4) * 4)
        sizes = [size.to_bytes(4, "little") for size in (2, 28 + len(text) + len(body), len(text), len(body))]
        path.write_bytes(b"".join([b"glTF", *sizes[:3], b"JSON", text, sizes[3], b"BIN\0", body]))


def unit_square(columns: int, rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
    down, across = np.indices((rows, columns))
    return across / (columns - 1), down / (rows - 1)


def plots(count: int, pitch: float) -> list[list[float]]:
    """Places on the ground, in a square."""
    width = math.isqrt(count - 1) + 1
    return [[number % width * pitch, 0, number // width * pitch] for number in range(count)]


def write_forest(path: Path, trees: int) -> None:
    """One fir of 500 triangles, and a node for each tree. A million or more go in `EXT_mesh_gpu_instancing`."""
    around, up = unit_square(26, 11)
    reach = (2.05 - 2 * up) * (1 + np.sin(25 * up) / 5)
    glb = Glb()
    fir = glb.grid_mesh(np.dstack([reach * np.cos(math.tau * around), 8 * up, reach * np.sin(math.tau * around)]))
    places = plots(trees, 7) + np.random.default_rng(1).uniform(0, [2, 0, 2], (trees, 3))
    if trees < 1_000_000:
        for place in places.tolist():
            glb.append("nodes", {"mesh": fir, "translation": place})
    else:
        extension = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": glb.vectors(places)}}}
        glb.append("nodes", {"mesh": fir, "extensions": extension})
        glb.document["extensionsUsed"] = list(extension)
    glb.save(path)


def write_gallery(path: Path, canvases: int) -> None:
    """Upright squares, each with a striped picture of its own, 2048 pixels a side."""
    across, up = unit_square(2, 2)
    glb = Glb()
    colours = np.random.default_rng(1).integers(255, size=(canvases, 3))
    for place, colour in zip(plots(canvases, 3), colours):
        picture = Image.new("RGB", (2048, 2048), tuple(colour))
        for stripe in range(0, 2048, 64):
            picture.paste("white", (0, stripe, 2048, stripe + 1))
        canvas = glb.grid_mesh(2 * np.dstack([across, up, np.zeros_like(up)]), picture)
        glb.append("nodes", {"mesh": canvas, "translation": place})
    glb.save(path)


def write_surface(path: Path, positions: NDArray[Any]) -> None:
    glb = Glb()
    glb.append("nodes", {"mesh": glb.grid_mesh(positions)})
    glb.save(path)


def write_scan(path: Path, triangles: int) -> None:
    """Rolling ground, 100 m across, with a centimetre of noise."""
    side = math.isqrt(triangles // 2) + 1
    east, south = unit_square(side, side)
    height = 4 * np.sin(20 * east) * np.cos(17 * south) + np.random.default_rng(1).uniform(0, 0.01, east.shape)
    write_surface(path, np.dstack([100 * east, height, 100 * south]))
