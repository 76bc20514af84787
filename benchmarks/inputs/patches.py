"""An archive in BigEarthNet's layout, of real patches or of made-up ones."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
from isal import igzip
from PIL import Image

from benchmarks.inputs.photos import add_member

FILE_NAME = "BigEarthNet-S2-v1.0.tar.gz"
#: The content of each file, by what follows the patch's name in its own.
Patch = dict[str, bytes]

_SIDES = {20: "B01 B09", 120: "B02 B03 B04 B08", 60: "B05 B06 B07 B11 B12 B8A"}
_DISTINCT = 64
_METADATA = {
    "labels": ["Pastures", "Mixed forest"],
    "coordinates": {"ulx": 404400, "uly": 5342400, "lrx": 405600, "lry": 5341200},
    "projection": 'PROJCS["WGS 84 / UTM zone 33N"' + ',PARAMETER["made_up",0]' * 24 + "]",
    "tile_source": "S2A_MSIL1C_20170613T101031_N0205_R022_T33UUP_20170613T101608.SAFE",
    "acquisition_date": "2017-06-13 10:10:31",
}


def _made_up(random: np.random.Generator) -> Patch:
    files = {}
    for side, names in _SIDES.items():
        for name in names.split():
            values = random.normal(random.uniform(500, 3000), 150, (side, side)).clip(0)
            out = io.BytesIO()
            Image.fromarray(values.astype(np.uint16)).save(out, "TIFF")
            files[f"_{name}.tif"] = out.getvalue()
    return {**files, "_labels_metadata.json": json.dumps(_METADATA).encode()}


def _real(archive: Path) -> list[Patch]:
    patches: dict[str, Patch] = {}
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile():
                *_, patch, name = member.name.split("/")
                files = patches.setdefault(patch, {})
                files[name.removeprefix(patch)] = tar.extractfile(member).read()
    return list(patches.values())


def write_archive(folder: Path, count: int, real: Path | None = None) -> None:
    """Repeat the patches of the tar `real`, or else made-up ones, under new names."""
    random = np.random.default_rng(0)
    patches = _real(real) if real else [_made_up(random) for _ in range(_DISTINCT)]
    with igzip.open(folder / FILE_NAME, "wb") as file, tarfile.open(None, "w|", file) as tar:
        for number in range(count):
            patch = f"S2A_MSIL2A_20170613T101031_{number // 100}_{number % 100}"
            for ending, data in patches[number % len(patches)].items():
                add_member(tar, f"BigEarthNet-v1.0/{patch}/{patch}{ending}", data)
            tar.members.clear()
