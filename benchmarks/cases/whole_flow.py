"""The main job: from a folder of photos to a published version, on a running Prefect server."""

import os
import shutil
import socket
import subprocess
from functools import cache
from pathlib import Path

from benchmarks.bench import OUT, PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs import real_photos
from benchmarks.measure import OFFLINE

#: cleanvision gets one photo in so many, since all would take it ten minutes.
_SUBSET = 10


def _serve(bench: Bench, env: dict[str, str]) -> None:
    """Start `shardwright serve`, which `prepare` then finds through PREFECT_HOME."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    env = {**os.environ, **OFFLINE, **env, "SHARDWRIGHT_DATA_DIR": str(bench.work / "served")}
    command = [SHARDWRIGHT, "serve", "--port", port]
    server = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
    bench.started.enter_context(server)
    bench.started.callback(server.terminate)
    if not any("stops serving" in line for line in server.stdout):
        raise SystemExit("The Prefect server did not start.")


def whole_flow(bench: Bench) -> list[Contender]:
    """40,000 real photos: built, checked and published"""
    count, part = bench.scaled(40_000), bench.scaled(40_000 // _SUBSET)
    folders = real_photos.class_folders(bench, count)
    with_trailers = real_photos.class_folders(bench, count, trailer=b"trailing")
    tars, subset = real_photos.imagenet_tars(bench, count), real_photos.class_folders(bench, part)
    changing, home = bench.work / "changing-photos", {"PREFECT_HOME": str(bench.work / "prefect")}
    serve = cache(lambda: _serve(bench, home))

    def ours(command: str, source: object, *more: object, out: object = OUT) -> list[object]:
        return [SHARDWRIGHT, command, source, "--as", "photos", "--data-dir", out, *more]

    def prepare(name: str, source: Path, *more: object) -> Contender:
        command = ours("prepare", source, *more)
        return Contender(name, command, home, before=lambda out: serve(), reads=[source])

    def change_after_first_version(out: Path) -> None:
        serve()
        shutil.rmtree(changing, ignore_errors=True)
        shutil.copytree(folders, changing, copy_function=os.link)
        first = list(map(str, ours("prepare", changing, out=out)))
        subprocess.run(first, env={**os.environ, **home}, check=True, capture_output=True)
        files = sorted(changing.glob("*/*"))[::100]
        others = real_photos.repeated(bench, (count + int(file.stem) for file in files))
        for file, (_, photo) in zip(files, others, strict=True):
            file.unlink()  # It is a link to the shared input, which must stay as it is.
            file.write_bytes(photo)

    tar = tars / "ILSVRC2012_img_train.tar"
    return [
        prepare("prepare --quick", folders, "--quick"),
        prepare("prepare, every picture decoded", folders),
        Contender(
            "prepare, the next version with 1% changed",
            ours("prepare", changing),
            home,
            before=change_after_first_version,
            reads=[folders],
        ),
        Contender("build", ours("build", folders), reads=[folders]),
        Contender(
            "build, 8 bytes after each end marker",
            ours("build", with_trailers),
            reads=[with_trailers],
        ),
        Contender(
            "copy with fsync",
            ["dd", f"if={tar}", f"of={OUT}/copy", "bs=4M", "conv=fsync"],
            reads=[tars],
        ),
        Contender(
            "TFDS", [PYTHON, PEERS / "tfds_build.py", "imagenet2012", tars, OUT], reads=[tars]
        ),
        Contender(
            f"cleanvision, scaled up from {part:,} photos",
            lambda: [bench.peer_python(), PEERS / "check_photos.py", subset],
            repeats=1,
            reads=[subset],
            scaled_up=count / part,
        ),
    ]


CASES = {"whole_flow": whole_flow}
