"""What every Store must do, on a folder and on GCS alike."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shardwright.errors import NotFoundError
from shardwright.stores import store_for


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
