"""Conditions choose the examples that the same test in Python chooses."""

import pickle
import random

import numpy as np
import pytest

from shardwright import features
from shardwright.errors import UsageError
from shardwright.progress import silent
from shardwright.quality.adoption import open_profile
from shardwright.quality.where import Condition
from shardwright.versions.version import Version
from support.quality_data import built

PETS = ["cat", "dog", "guinea pig", "Bull-terrier"]
STARS = ["1", "10", "2"]
FEATURES = {
    "image": features.Image(),
    "label": features.ClassLabel(names=PETS),
    "stars": features.ClassLabel(names=STARS),
    "score": np.float32,
    "age in years": features.Scalar(np.int64, optional=True),
    "tame": np.bool_,
    "note": features.Text(),
    "objects": features.Sequence(
        {"label": features.ClassLabel(names=["person", "car"]), "area": np.float32}
    ),
}


def pet(n):
    return {
        "image": np.zeros((2 + n % 3, 1 + n % 5, 3), np.uint8),
        "label": -1 if n == 7 else PETS[n % 4],
        "stars": STARS[n % 3],
        "score": n / 10,
        "age in years": n if n % 2 else None,
        "tame": n % 3 == 0,
        "note": ["it's fine", "très bien", 'a "b"'][n % 3],
        "objects": [{"label": ["person", "car"][i * n % 2], "area": i + n} for i in range(n % 5)],
    }


EXAMPLES = {
    "train": {f"{'tmp' if n % 6 == 0 else 'pet'}/{n}": pet(n) for n in range(30)},
    "test": {f"pet/{n}": pet(n) for n in range(30, 35)},
}


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return open_profile(
        Version(built(tmp_path_factory.mktemp("where"), EXAMPLES, FEATURES)), silent
    )


def chosen(profile, text):
    condition, keys = pickle.loads(pickle.dumps(Condition.parse(text))), set()
    for split, size in profile.sizes.items():
        rows = condition.rows(profile, split)
        assert (rows.dtype, rows.shape) == (bool, (size,))
        keys |= set(profile.keys(split, np.flatnonzero(rows).tolist()).values())
    return keys


def expected(test):
    return {
        key
        for split, examples in EXAMPLES.items()
        for key, example in examples.items()
        if test({**example, "key": key, "split": split, "age": example["age in years"]})
    }


def people(e):
    return sum(each["label"] == "person" for each in e["objects"])


CASES = {
    'label == "cat" and image.width >= 3': lambda e: (
        e["label"] == "cat" and e["image"].shape[1] > 2
    ),
    "label in (cat, dog)": lambda e: e["label"] in PETS[:2],
    "label NOT IN ['cat', 'guinea pig',]": lambda e: e["label"] not in ("cat", "guinea pig"),
    "\ufefflabel = “guinea pig”\r\n": lambda e: e["label"] == "guinea pig",
    "label==Bull-terrier || label=1": lambda e: e["label"] in ("Bull-terrier", "dog"),
    "label contains terrier": lambda e: e["label"] == "Bull-terrier",
    "label is missing": lambda e: e["label"] == -1,
    "label == -1": lambda e: e["label"] == -1,
    '(`label:name` == "cat") & ~(`image:height` < 3)': (
        lambda e: e["label"] == "cat" and len(e["image"]) >= 3
    ),
    "stars == 2": lambda e: e["stars"] == "2",
    "stars ≥ 2": lambda e: e["stars"] != "1",
    'not key contains "tmp"': lambda e: "tmp" not in e["key"],
    "key startswith tmp/ or key endswith 1": lambda e: e["key"][0] == "t" or e["key"][-1] == "1",
    "split == test or tame and score < 1": (
        lambda e: e["split"] == "test" or (e["tame"] and e["score"] < 1)
    ),
    "tame == False": lambda e: not e["tame"],
    "score == 0.1": lambda e: e["score"] == 0.1,
    "0.3 < score <= 1.1": lambda e: 0.3 < e["score"] <= 1.1,
    "image.width > image.height": lambda e: e["image"].shape[1] > e["image"].shape[0],
    "`age in years` is missing": lambda e: e["age"] is None,
    "`age in years` < 9": lambda e: e["age"] is not None and e["age"] < 9,
    "`age in years` != 3": lambda e: e["age"] != 3,
    "note == 'très bien'": lambda e: e["note"] == "très bien",
    r"""note contains "\"b" or note startswith it's""": lambda e: e["note"] != "très bien",
    "note.length > 9": lambda e: len(e["note"].encode()) > 9,
    "objects/label == car": lambda e: people(e) < len(e["objects"]),
    "objects.label != person": lambda e: not people(e),
    "objects/area > 20": lambda e: any(each["area"] > 20 for each in e["objects"]),
    "count(objects) >= 3": lambda e: len(e["objects"]) >= 3,
    "objects.count == 0": lambda e: not e["objects"],
    "count(objects/label == person) == 2": lambda e: people(e) == 2,
    "count(objects/label != person) in (1, 3)": lambda e: len(e["objects"]) - people(e) in (1, 3),
}


@pytest.mark.parametrize("text", CASES)
def test_a_condition_chooses_what_python_does(profile, text):
    assert set() < chosen(profile, text) == expected(CASES[text]) < expected(bool)


def test_conditions_combine_as_sets_do(profile):
    sets, draw = {text: expected(test) for text, test in CASES.items()}, random.Random(0)
    for _ in range(20):
        a, b, c = draw.sample(list(sets), 3)
        assert chosen(profile, f"({a}) or ({b}) and not ({c})") == sets[a] | sets[b] - sets[c]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "character 1: a name is needed"),
        ("lable == cat", "no name 'lable'. Did you mean 'label'? There are: key, split,"),
        ("label == Cat", "character 10: there is no class 'Cat'. Did you mean 'cat'?"),
        ("label == 4", "no class '4'"),
        ("stars == 0", "no class '0'"),
        ("split == training", "Did you mean 'train'? There are: "),
        ("label == guinea pig", "character 17: `and` or `or` is needed, but there is 'pig'. Put"),
        ("label == cat or dog", "no name 'dog'"),
        ("label == 'cat", "character 10: this quote is never closed"),
        ("(label == cat", "`)` is needed, but it ends here"),
        ("label in cat", "a list in brackets"),
        ("score", "compare 'score' with a value"),
        ("score > high", "a number is needed"),
        ("score contains 1", "is for text"),
        ("image > 3", "Use image.height, image.width"),
        ("objects > 3", "Use count(objects)"),
        ("count(label) > 1", "no sequence 'label'"),
        ("objects/area > score", "single number"),
        ("__import__('os').getcwd()", "the only function is count()"),
        ("(" * 5000 + "tame" + ")" * 5000, "nests over 20 deep"),
        ("not " * 4000 + "tame", "nests over 20 deep"),
        ("tame or " * 5000 + "tame", "the limit is 20,000"),
        ("key == \udc80", "not valid Unicode"),
        (True, "A condition is text"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_is_named(profile, text, words):
    with pytest.raises(UsageError) as raised:
        Condition.parse(text).check(profile)
    assert words in str(raised.value)


def test_any_run_of_tokens_gives_rows_or_a_usage_error(profile):
    words = "label cat 1 1e999 score tame key objects objects/area count ( ) , == < in not is and"
    pool, draw, valid = [*words.split(), "missing", "contains", "9" * 40], random.Random(1), 0
    for _ in range(3000):
        try:
            condition = Condition.parse(" ".join(draw.choices(pool, k=draw.randint(1, 5))))
            valid += condition.rows(profile, "test").shape == (5,)
        except UsageError:
            pass
    assert valid > 20
