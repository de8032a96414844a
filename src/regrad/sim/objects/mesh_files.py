"""One mesh file as a Shape."""

import hashlib
import io
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import open3d as o3d
import trimesh
from platformdirs import user_cache_path
from scipy.spatial import ConvexHull, QhullError

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.core.files import write_atomically
from regrad.robots.model import read_urdf, shape_meshes
from regrad.sim.objects.shape import Shape

MAX_FILE_BYTES = 200_000_000
MAX_FACES = 4000
MAX_PARTS = 24
METRES = (0.005, 0.5)  # the longest side of anything that belongs on a table
MIN_THICKNESS = 0.002  # of the longest side; PhysX cannot make a solid of less
NEARLY_CONVEX = 0.93  # of the hull's volume
Y_UP = trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0])

log = logging.getLogger(__name__)


def is_shapenet(path: Path) -> bool:
    return path.stem == "model_normalized" or (path.name == "model.obj" and path.parent.parent.name.isdigit())


def load_shape(path: Path, name: str, category: str, mass: float | None, any_size: bool) -> Shape:
    """With `any_size` the caller rescales the shape, so the file's unit does not matter."""
    try:
        surface, pieces = _read(path)
    except InputError:
        raise
    except Exception as error:  # a broken file can raise anything inside the readers
        raise InputError(f"it is not a readable mesh ({type(error).__name__}: {error})") from error
    if not len(surface.faces) or not np.isfinite(surface.vertices).all() or not surface.area > 0:
        raise InputError("it has no surface")
    if not _is_solid(surface.vertices):
        raise InputError("it is flat")
    scale = 1.0 if any_size else _unit(surface.extents.max(), name)
    surface = _simplified(surface)
    parts = [np.array(piece.vertices) for piece in pieces] or _decomposed(surface, name)
    parts = [part for part in parts if _is_solid(part)]
    if not parts:
        raise InputError("its collision parts are flat")
    colors = np.array(surface.visual.face_colors[:, :3]) if surface.visual.defined else None
    if colors is not None and not np.ptp(colors, axis=0).any():
        colors = None  # one flat colour is a placeholder, and a print teaches more
    shape = Shape(name, category, np.array(surface.vertices), np.array(surface.faces, np.int32), tuple(parts), colors)
    return replace(shape.scaled(scale), mass=mass).centred()


def _read(path: Path) -> tuple[trimesh.Trimesh, list[trimesh.Trimesh]]:
    """The visible surface, and the convex parts if the file or its `_collision.obj` has them."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB")
    if path.suffix.lower() == ".urdf":
        links = read_urdf(path).links
        if len(links) != 1:
            raise InputError(f"it has {len(links)} links, and an object must be one rigid link")
        pieces = [mesh for element in links[0].collisions for mesh in shape_meshes(element, path)]
        meshes = [mesh for element in links[0].visuals for mesh in shape_meshes(element, path)] or pieces
    else:
        meshes = [mesh for mesh in trimesh.load_scene(path).dump() if isinstance(mesh, trimesh.Trimesh)]
        collision = path.with_name(f"{path.stem.removesuffix('_visual')}_collision.obj")
        pieces = (
            trimesh.load_scene(collision, split_objects=True, group_material=False).dump() if collision.exists() else []
        )
    for mesh in meshes:
        if mesh.visual.kind == "texture":
            colors = (
                mesh.visual.to_color().vertex_colors if mesh.visual.uv is not None else mesh.visual.material.main_color
            )
            mesh.visual = trimesh.visual.ColorVisuals(
                mesh, vertex_colors=np.broadcast_to(colors, (len(mesh.vertices), 4))
            )
    surface = trimesh.util.concatenate(meshes) if meshes else trimesh.Trimesh()
    surface.merge_vertices()
    if surface.is_watertight and surface.volume < 0:
        surface.invert()
    if len(pieces) == 1 and pieces[0].is_watertight and not _is_convex(pieces[0]):
        pieces = []  # a plain copy of a hollow surface, which would collide as its hull
    if is_shapenet(path) or path.suffix.lower() in (".glb", ".gltf"):
        surface.apply_transform(Y_UP)
        pieces = [piece.apply_transform(Y_UP) for piece in pieces]
    return surface, list(pieces)


def _unit(longest: float, name: str) -> float:
    if METRES[0] <= longest <= METRES[1]:
        return 1.0
    if METRES[0] <= longest / 1000 <= METRES[1]:
        log.warning("%s: read in millimetres, which makes it %.1f cm long", name, longest / 10)
        return 0.001
    raise InputError(f"it is {longest:.3g} long, which is no table-top size in metres or in millimetres")


def _is_solid(points: Array) -> bool:
    try:
        hull = ConvexHull(points)
    except (QhullError, ValueError):
        return False
    return bool(2 * hull.volume / hull.area > MIN_THICKNESS * np.ptp(points, axis=0).max())


def _is_convex(mesh: trimesh.Trimesh) -> bool:
    return bool(mesh.is_watertight and abs(mesh.volume) > NEARLY_CONVEX * mesh.convex_hull.volume)


def _simplified(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    if len(mesh.faces) <= MAX_FACES:
        return mesh
    vectors = o3d.utility.Vector3dVector
    dense = o3d.geometry.TriangleMesh(
        vectors(np.array(mesh.vertices)), o3d.utility.Vector3iVector(np.array(mesh.faces))
    )
    if mesh.visual.defined:
        dense.vertex_colors = vectors(mesh.visual.vertex_colors[:, :3] / 255)
    light = dense.simplify_quadric_decimation(MAX_FACES).remove_unreferenced_vertices()
    colors = np.asarray(light.vertex_colors) if mesh.visual.defined else None
    return trimesh.Trimesh(np.asarray(light.vertices), np.asarray(light.triangles), vertex_colors=colors)


def _decomposed(mesh: trimesh.Trimesh, name: str) -> list[Array]:
    """Convex parts by CoACD, which takes seconds, so they are cached by the mesh's content."""
    if _is_convex(mesh):
        return [np.array(mesh.convex_hull.vertices)]
    digest = hashlib.sha256(mesh.vertices.tobytes() + mesh.faces.tobytes()).hexdigest()
    cached = user_cache_path("regrad") / "convex_parts" / f"{digest}.npz"
    if not cached.exists():
        import coacd

        log.warning("%s: has no convex parts; making them, which takes a while and is done once", name)
        coacd.set_log_level("error")
        parts = coacd.run_coacd(
            coacd.Mesh(mesh.vertices, mesh.faces), threshold=0.06, max_convex_hull=MAX_PARTS, resolution=1000,
            mcts_nodes=10, mcts_iterations=40, mcts_max_depth=2, seed=0,
        )  # fmt: skip
        content = io.BytesIO()
        np.savez(content, *(vertices for vertices, _ in parts))
        write_atomically(cached, content.getvalue())
    with np.load(cached) as stored:
        return list(stored.values())
