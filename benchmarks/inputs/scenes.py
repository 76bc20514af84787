"""A set in COCO's official layout. Its annotations are of COCO's size; its pictures are small."""

import io
import json
import random
from pathlib import Path

import numpy as np
from PIL import Image

_WIDTH, _HEIGHT = 320, 240
_OBJECTS_PER_PICTURE = 860_000 / 118_000
_CATEGORIES = [{"supercategory": "thing", "id": n + 1, "name": f"class {n}"} for n in range(80)]


def _picture() -> bytes:
    coarse = np.random.default_rng(0).integers(256, size=(3, 4, 3), dtype=np.uint8)
    out = io.BytesIO()
    Image.fromarray(coarse).resize((_WIDTH, _HEIGHT)).save(out, "JPEG", quality=50)
    return out.getvalue()


def _annotation(draw: random.Random, number: int, pictures: int, outlines: list[str]) -> str:
    """As in COCO, the annotations of one picture lie all over the file."""
    left, top = draw.uniform(0, _WIDTH / 2), draw.uniform(0, _HEIGHT / 2)
    width, height = draw.uniform(2, _WIDTH / 2 - 1), draw.uniform(2, _HEIGHT / 2 - 1)
    return (
        f'{{"segmentation": {draw.choice(outlines)},"area": {width * height:.10f},"iscrowd": 0,'
        f'"image_id": {draw.randrange(pictures)},'
        f'"bbox": [{left:.2f},{top:.2f},{width:.2f},{height:.2f}],'
        f'"category_id": {draw.randrange(80) + 1},"id": {number}}}'
    )


def write_coco(folder: Path, count: int) -> None:
    draw, picture = random.Random(0), _picture()
    outlines = [
        json.dumps([[round(draw.uniform(0, _HEIGHT), 2) for _ in range(2 * draw.randint(6, 48))]])
        for _ in range(1000)
    ]
    outlines = [outline.replace(" ", "") for outline in outlines]
    (folder / "train2017").mkdir()
    (folder / "annotations").mkdir()
    images = []
    for number in range(count):
        name, comment = f"{number:012d}.jpg", b"\xff\xfe\x00\x0c%010d" % number
        (folder / "train2017" / name).write_bytes(picture[:20] + comment + picture[20:])
        images.append({"file_name": name, "height": _HEIGHT, "width": _WIDTH, "id": number})
    with (folder / "annotations/instances_train2017.json").open("w") as file:
        file.write(f'{{"images": {json.dumps(images)},"annotations": [')
        for number in range(round(count * _OBJECTS_PER_PICTURE)):
            file.write("," * bool(number) + _annotation(draw, number, count, outlines))
        file.write(f'],"categories": {json.dumps(_CATEGORIES)}}}')
