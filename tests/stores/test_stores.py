"""What every Store must do, on a folder and for each scheme."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shardwright.errors import NotFoundError, UsageError
from shardwright.stores import has_store, store_for


@pytest.mark.parametrize("name", ["plain", "a b/ü+%2F#?&=.json", "deep/er/.hidden"])
@pytest.mark.parametrize("data", [b"", b"\r\n--x\r", bytes(range(256)) * 9], ids=len)
def test_what_is_written_is_read(root, name, data):
    store, location = store_for(root), f"{root}/{name}"
    store.write(location, data)
    assert store.read(location) == data
    assert store.stat(location).size == len(data)
    with store.open(location) as file:
        assert file.read() == data
    assert [found for found, _ in store.walk(root)] == [name]


def test_ranges_stop_at_the_end(root):
    store = store_for(root)
    store.write(f"{root}/f", b"0123456789")
    ranges = [(0, 3), (7, None), (8, 1 << 60), (10, 4), (99, None), (4, 0)]
    assert [store.read(f"{root}/f", *r) for r in ranges] == [b"012", b"789", b"89", b"", b"", b""]


def test_absent_things(root):
    store = store_for(root)
    store.write(f"{root}/folder/file", b"x")
    assert store.stat(f"{root}/none") is store.stat(f"{root}/folder") is None
    assert store.children(f"{root}/none") == list(store.walk(f"{root}/none")) == []
    store.delete(f"{root}/none")
    store.delete_tree(f"{root}/none")
    for action in (store.read, store.open, lambda source: store.copy(source, f"{root}/copy")):
        with pytest.raises(NotFoundError, match="none"):
            action(f"{root}/none")


def test_listings_are_whole_and_keep_to_their_folder(root):
    store = store_for(root)
    names = [f"a/{i:02}" for i in range(12)] + [f"a/d{i}/x" for i in range(7)] + ["ab/y"]
    for name in names:
        store.write(f"{root}/{name}", b"1")
    assert store.children(f"{root}/a") == [name[2:].removesuffix("x") for name in names[:-1]]
    assert sorted(name for name, _ in store.walk(root)) == names
    store.delete_tree(f"{root}/a")
    assert [name for name, _ in store.walk(root)] == ["ab/y"]


def test_a_failed_writer_leaves_the_old_file(root):
    store = store_for(root)
    store.write(f"{root}/f", b"old")
    with pytest.raises(TypeError), store.writer(f"{root}/f") as file:
        file.writelines([b"new", "not bytes"])
    assert store.read(f"{root}/f") == b"old"


def test_exactly_one_create_wins(root):
    store = store_for(root)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda i: store.create(f"{root}/claim", b"%d" % i), range(8)))
    assert won.count(True) == 1
    assert store.read(f"{root}/claim") == b"%d" % won.index(True)


def test_copy_replaces(root):
    store, data = store_for(root), os.urandom(1000)
    store.write(f"{root}/a", data)
    store.write(f"{root}/b/c", b"old")
    store.copy(f"{root}/a", f"{root}/b/c")
    assert store.read(f"{root}/b/c") == data


def test_copy_if_absent_never_replaces(root):
    store = store_for(root)
    for name in ("first", "second"):
        store.write(f"{root}/{name}", name.encode())
        store.copy_if_absent(f"{root}/{name}", f"{root}/new/copy")
    store.make_durable(root, [f"{root}/new/copy"])
    assert store.read(f"{root}/new/copy") == b"first"
    assert store.children(f"{root}/new") == ["copy"]
    with pytest.raises(NotFoundError, match="none"):
        store.copy_if_absent(f"{root}/none", f"{root}/other")


def test_bad_copies_are_those_that_differ_or_are_absent(root):
    store = store_for(root)
    store.write(f"{root}/from/a", b"same")
    store.copy(f"{root}/from/a", f"{root}/to/copied")
    for name, data in {"equal": b"same", "changed": b"sane", "orphan": b"same"}.items():
        store.write(f"{root}/to/{name}", data)
    originals = dict.fromkeys(["copied", "equal", "changed", "absent"], "a") | {"orphan": "gone"}
    found = store.bad_copies(f"{root}/from", f"{root}/to", originals)
    assert found == ["changed", "absent", "orphan"]


def test_an_open_file_seeks(root):
    store = store_for(root)
    store.write(f"{root}/f", b"0123456789")
    with store.open(f"{root}/f") as file:
        assert (file.seek(-3, os.SEEK_END), file.read(9)) == (7, b"789")
        assert (file.seek(2), file.read(2), file.tell()) == (2, b"23", 4)
        assert (file.seek(99), file.read(1)) == (99, b"")


def test_a_new_content_is_a_new_revision(root):
    store = store_for(root)
    store.write(f"{root}/f", b"old")
    before = store.stat(f"{root}/f")
    store.write(f"{root}/f", b"new")
    assert store.stat(f"{root}/f").revision != before.revision
    assert dict(store.walk(root)) == {"f": store.stat(f"{root}/f")}


def test_an_empty_folder_answers_a_ping_and_stays_empty(root):
    store_for(root).ping(root)
    assert store_for(root).children(root) == []


def test_only_urls_of_known_schemes_have_a_store(root):
    assert has_store(root) == (not root.startswith("/"))
    assert not has_store("https://example.com/data")
    with pytest.raises(UsageError, match="Use a folder or gs://"):
        store_for("https://example.com/data")
