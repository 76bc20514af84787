"""Building the built-in datasets."""

import subprocess
import sys
from pathlib import Path

from benchmarks.bench import OUT, PEERS, PYTHON, SHARDWRIGHT, Bench, Contender
from benchmarks.inputs import patches, photos

FASHION = Path("/usr/share/datasets/fashion-mnist")


def _build(*words: object, command: str = "build") -> list[object]:
    return [SHARDWRIGHT, command, *words, "--offline", "--data-dir", OUT]


def _tfds(name: str, sources: Path, repeats: int | None = None) -> Contender:
    return Contender("TFDS", [PYTHON, PEERS / "tfds_build.py", name, sources, OUT], repeats=repeats)


def train_tar(bench: Bench, full_count: int) -> Path:
    count = bench.scaled(full_count)
    return bench.input(f"imagenet-{count}", lambda folder: photos.write_train_tar(folder, count))


def _imagenet(tars: Path, *more: object, split: str = "train") -> list[object]:
    return _build("imagenet2012", "--as", "photos", "--manual-dir", tars, "--split", split, *more)


def imagenet(bench: Bench) -> list[Contender]:
    """40,000 JPEGs of ImageNet's sizes, in a tar of tars"""
    tars = train_tar(bench, 40_000)
    copy = ["dd", f"if={tars}/ILSVRC2012_img_train.tar", f"of={OUT}/copy", "bs=4M"]
    return [
        Contender("shardwright", _imagenet(tars)),
        Contender("shardwright train[:1%]", _imagenet(tars, split="train[:1%]")),
        _tfds("imagenet2012", tars),
        Contender("copy", copy),
        Contender("copy with fsync", [*copy, "conv=fsync"]),
    ]


def photo_folders(bench: Bench) -> list[Contender]:
    """The same 40,000 JPEGs, as class folders"""
    count = bench.scaled(40_000)
    folders = bench.input(f"photos-{count}", lambda to: photos.write_class_folders(to, count))

    def peer(title: str, name: str) -> Contender:
        script = PEERS / "pack_photos.py"
        return Contender(title, lambda: [bench.peer_python(), script, name, folders, OUT])

    return [
        Contender("shardwright", _build(folders, "--as", "photos")),
        peer("litdata", "litdata"),
        peer("Hugging Face datasets", "datasets"),
        peer("WebDataset", "webdataset"),
    ]


def imagenet_growth(bench: Bench) -> list[Contender]:
    """20,000 and 200,000 JPEGs"""
    tars = {count: train_tar(bench, count) for count in (20_000, 200_000)}
    bench.used.pop()  # The larger does not fit the page cache.
    return [Contender(f"shardwright {n:,}", _imagenet(tars[n]), repeats=1) for n in tars]


def workers(bench: Bench) -> list[Contender]:
    """5,000 JPEGs with --deep, which is bound by the CPU"""
    tars = train_tar(bench, 5_000)
    return [
        Contender(f"shardwright --workers {n}", _imagenet(tars, "--deep", "--workers", n))
        for n in (1, 2)
    ]


def fashion(bench: Bench) -> list[Contender]:
    """All of Fashion-MNIST"""
    build = _build("fashion_mnist", "--mirror", FASHION)
    prepare = _build("fashion_mnist", "--mirror", FASHION, command="prepare")
    home = {"PREFECT_HOME": str(bench.work / "prefect")}

    def built(out: Path) -> None:
        words = [str(word).replace(OUT, str(out)) for word in build]
        subprocess.run(words, check=True, capture_output=True)

    return [
        Contender("shardwright build", build),
        Contender("shardwright prepare", prepare, env=home),
        Contender("shardwright build, again", build, before=built),
        Contender("shardwright --help", [SHARDWRIGHT, "--help"]),
        _tfds("fashion_mnist", FASHION),
    ]


def _patches(bench: Bench, full_count: int) -> tuple[Path, list[object]]:
    count = bench.scaled(full_count)
    real = bench.patches if bench.patches.is_file() else None
    if not real:
        print("The patches are made up. Give --patches a tar of real ones.", file=sys.stderr)
    name = f"{'real' if real else 'made-up'}-patches-{count}"
    folder = bench.input(name, lambda to: patches.write_archive(to, count, real))
    return folder, _build("bigearthnet/all", "--as", "patches", "--mirror", folder)


def bigearthnet(bench: Bench) -> list[Contender]:
    """4,000 patches of bigearthnet/all, from a .tar.gz"""
    folder, build = _patches(bench, 4_000)
    return [Contender("shardwright", build), _tfds("bigearthnet/all", folder, repeats=1)]


def bigearthnet_growth(bench: Bench) -> list[Contender]:
    """40,000 patches of bigearthnet/all"""
    return [Contender("shardwright", _patches(bench, 40_000)[1], repeats=1)]


def tiny(bench: Bench) -> list[Contender]:
    """10 million tiny examples, with --memory 1GB"""
    count = f"count={bench.scaled(10_000_000)}"
    build = _build(PEERS / "tiny_examples.py", "--option", count, "--memory", "1GB")
    return [
        Contender("shardwright, in units", build, repeats=1),
        Contender("shardwright, one generator", [*build, "--option", "generator=true"], repeats=1),
    ]


CASES = {
    case.__name__: case
    for case in (
        imagenet,
        photo_folders,
        imagenet_growth,
        workers,
        fashion,
        bigearthnet,
        bigearthnet_growth,
        tiny,
    )
}
