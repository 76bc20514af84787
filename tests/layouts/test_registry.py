"""How a layout is chosen, and what all layouts share."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from shardwright.errors import NotFoundError, SetAside, SourceError, UsageError
from shardwright.layouts import class_folders, definition_for, registry
from shardwright.stores import store_for
from support.own_data import examples, jpeg, manifest, resolve
from support.packing import pack, put

PHOTOS = {"cat/1.jpg": jpeg(0), "dog/2.jpg": jpeg(1)}


def test_the_first_layout_that_claims_a_listing_reads_it_unless_another_is_stated(
    tmp_path, monkeypatch
):
    marked = SimpleNamespace(
        NAMES=(),
        OPTIONS=(),
        claims=lambda listing, options: "marker" in [file.name for file in listing.files],
        read=lambda *given: class_folders.read(*given)._replace(supervised_keys=None),
    )
    layouts = [marked, *registry.all_layouts()]
    monkeypatch.setattr(registry, "all_layouts", lambda: layouts)
    assert resolve(pack(tmp_path, PHOTOS, "folder")).supervised_keys == ("image", "label")
    put(tmp_path / "marker", b"x")
    assert resolve(tmp_path).supervised_keys is None
    assert resolve(tmp_path, layout="label").supervised_keys == ("image", "label")


@pytest.mark.parametrize(
    ("name", "content", "fix"),
    [
        ("a.ods", b"PK\x03\x04", "Save the sheet"),
        ("a.csv.zip", b"PK\x03\x04", "Unpack it"),
    ],
)
def test_a_file_that_no_layout_claims_is_refused(tmp_path, name, content, fix):
    with pytest.raises(SourceError, match=f"cannot be read as a dataset. {fix}"):
        manifest(tmp_path, content, name)


def test_an_option_of_another_layout_is_refused(tmp_path):
    with pytest.raises(UsageError, match="key does not apply to a folder"):
        resolve(pack(tmp_path, PHOTOS, "folder"), key="id")
    with pytest.raises(UsageError, match=r"'nested' is none of .*split/label"):
        resolve(tmp_path, layout="nested")


def test_links_are_followed_but_not_in_circles(tmp_path):
    pack(tmp_path / "photos", PHOTOS, "folder")
    put(tmp_path / "elsewhere/3.jpg", jpeg(2))
    (tmp_path / "photos/hen").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/cat/up").symlink_to(tmp_path / "photos")
    (tmp_path / "photos/cat/gone.jpg").symlink_to(tmp_path / "nothing")
    found = examples(resolve(tmp_path / "photos"))["train"]
    assert isinstance(found.pop("cat/gone.jpg"), SetAside)
    assert sorted(found) == [*PHOTOS, "hen/3.jpg"]


@pytest.mark.parametrize("name", ["photos", "photos.tar", "photos.zip", "rows.csv"])
def test_a_bucket_gives_what_a_disk_gives(tmp_path, gcs, name):
    pack(tmp_path / "photos", PHOTOS | {".git/a.jpg": b"x"}, "folder")
    for kind in ("tar", "zip"):
        pack(tmp_path / f"photos.{kind}", PHOTOS, kind)
    put(tmp_path / "rows.csv", b"file,label\nphotos/cat/1.jpg,a\nphotos/DOG/2.jpg,b\n")
    store = store_for(gcs.root)
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        store.write(f"{gcs.root}/{file.relative_to(tmp_path)}", file.read_bytes())
    remote = manifest(tmp_path, f"data: {gcs.root}/{name}\n", "mine.yaml")
    assert examples(remote) == examples(resolve(tmp_path / name))
    assert (remote.splits["train"].num_examples, remote.changed_file()) == (2, None)
    with pytest.raises(NotFoundError, match="no file or folder"):
        definition_for(f"{gcs.root}/absent")()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "loaded"), [("photos", []), ("rows.csv", ["pyarrow"])])
def test_only_the_libraries_that_the_input_needs_are_loaded(tmp_path, name, loaded):
    pack(tmp_path / "photos", PHOTOS, "folder")
    put(tmp_path / "rows.csv", b"id;v;n\n1;0,5;NA\n\n2;3;4\n")
    program = (
        "import sys; from shardwright import catalog\n"
        "[list(unit.items()) for unit in catalog.resolve(sys.argv[1]).units('train', {})]\n"
        "print(*sorted({'pyarrow', 'pydantic', 'pandas', 'yaml'} & set(sys.modules)))"
    )
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / name], text=True)
    assert said.split() == loaded
