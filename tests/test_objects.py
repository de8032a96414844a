import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from regrad import InputError
from regrad.core.choices import Split
from regrad.sim.objects import library, mesh_files
from regrad.sim.objects.folder import FolderLibrary
from regrad.sim.objects.solids import block

FAMILIES = [*library.SEEN, *library.UNSEEN_VAL, *library.UNSEEN_TEST]
SIZE = [0.04, 0.06, 0.1]


def test_there_are_enough_families_and_none_is_in_two_splits():
    assert len({family.__name__ for family in FAMILIES}) == len(FAMILIES) >= 30


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_gives_varied_solids_that_collide_as_they_look(family):
    shapes = [library.make(family, serial) for serial in range(3)]
    assert len({tuple(shape.size) for shape in shapes}) == 3
    for shape in shapes:
        assert trimesh.Trimesh(shape.vertices, shape.faces, process=False).is_volume
        assert 0.03 < shape.size.max() < 0.35
        assert np.ptp(shape.outline, axis=0) == pytest.approx(shape.size, abs=0.002)


def test_seen_splits_share_categories_but_no_object():
    names = [
        {library.ProceduralLibrary(split).draw(np.random.default_rng(k)).name for k in range(10)} for split in Split
    ]
    assert len(set.union(*names)) == 50


def drawn(folder, split=None, count=40):
    source = FolderLibrary(folder, split)
    return {shape.name: shape for shape in (source.draw(np.random.default_rng(k)) for k in range(count))}


def test_every_format_and_millimetres_give_the_same_object(tmp_path):
    for suffix in ("obj", "ply", "STL", "glb"):
        trimesh.creation.box(SIZE).export(tmp_path / f"as_{suffix}.{suffix}")
    trimesh.creation.box(np.multiply(SIZE, 1000)).export(tmp_path / "millimetres.stl")
    (tmp_path / "link.urdf").write_text(
        '<robot name="r"><link name="a"><collision>'
        '<geometry><box size="0.04 0.06 0.1"/></geometry></collision></link></robot>'
    )
    shapes = drawn(tmp_path)
    assert len(shapes) == 6
    for shape in shapes.values():
        assert np.sort(shape.size) == pytest.approx(SIZE, abs=1e-6)


def test_broken_meshes_are_skipped_by_name(tmp_path, caplog):
    trimesh.creation.box(SIZE).export(tmp_path / "good.obj")
    trimesh.creation.box([2, 2, 2]).export(tmp_path / "huge.obj")
    (tmp_path / "garbage.ply").write_bytes(b"\x00\x01 not a mesh")
    (tmp_path / "empty.stl").touch()
    (tmp_path / "flat.obj").write_text("v 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 3\n")
    assert list(drawn(tmp_path)) == ["good"]
    for name in ("huge.obj", "garbage.ply", "empty.stl", "flat.obj"):
        assert f"{name}: skipped" in caplog.text
    (tmp_path / "good.obj").unlink()
    with pytest.raises(InputError, match="none of the 4 meshes"):
        drawn(tmp_path)


def test_an_open_concave_mesh_is_decomposed_once(tmp_path, monkeypatch):
    import coacd

    solid = (block(0.1, 0.04, 0.02) + block(0.02, 0.04, 0.1).at(0.04)).shape("bracket", "bracket")
    bracket = trimesh.Trimesh(solid.vertices, solid.faces[1:])
    bracket.export(tmp_path / "bracket.obj")
    shape = mesh_files.load_shape(tmp_path / "bracket.obj", "bracket", "bracket", None, False)
    assert sum(ConvexHull(part).volume for part in shape.parts) < 0.8 * shape.hull.volume
    monkeypatch.delattr(coacd, "run_coacd")
    assert len(mesh_files.load_shape(tmp_path / "bracket.obj", "bracket", "bracket", None, False).parts) == len(
        shape.parts
    )


def test_shapenet_is_stood_up_and_split_by_category(tmp_path):
    for category in range(5):
        for model in range(4):
            folder = tmp_path / f"0{category}" / f"model{model}" / "models"
            folder.mkdir(parents=True)
            trimesh.creation.box([0.3, 0.9, 0.3]).export(folder / "model_normalized.obj")
    splits = {split: FolderLibrary(tmp_path, split).entries for split in Split}
    categories = {split: {entry.category for entry in entries} for split, entries in splits.items()}
    assert sum(map(len, splits.values())) == 20
    assert categories[Split.SEEN_VAL] == categories[Split.SEEN_TEST] == categories[Split.TRAIN]
    assert len(categories[Split.TRAIN] | categories[Split.UNSEEN_VAL] | categories[Split.UNSEEN_TEST]) == 3 + 1 + 1
    for shape in drawn(tmp_path, Split.TRAIN, 3).values():
        assert 0.08 <= shape.size[2] == shape.size.max() <= 0.2


def test_given_convex_parts_and_real_masses_are_used(data):
    folder = data / "objects/ycb"
    entries = {entry.name: entry for entry in FolderLibrary(folder).entries}
    shape = mesh_files.load_shape(entries["banana"].path, "banana", "banana", entries["banana"].mass, False)
    assert (len(entries), shape.mass) == (52, 0.066)
    assert len(shape.parts) == (folder / "banana_collision.obj").read_text().count("o ")
