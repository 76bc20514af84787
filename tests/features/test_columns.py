import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwright import features as sw
from shardwright.features.base import Context
from shardwright.features.columns import ColumnEncoder, Columns
from shardwright.features.encoder import Encoder, hashes
from shardwright.features.ragged import Ragged
from shardwright.features.summary import Histograms
from shardwright.formats import sharding
from support.encoding import no_assets

FLAT = sw.FeaturesDict(
    {
        "flag": np.bool_,
        "small": sw.Scalar(np.int8, optional=True),
        "count": np.int64,
        "big": np.uint64,
        "ratio": np.float32,
        "narrowed": np.float64,
        "exact": sw.Tensor(shape=(), dtype=np.float64, encoding="bytes"),
        "text": sw.Text(optional=True),
        "label": sw.ClassLabel(names=["a", "b"]),
    }
)
floats = st.floats(-3e38, 3e38) | st.sampled_from([np.inf, -np.inf, np.nan])
rows = st.fixed_dictionaries(
    {
        "flag": st.booleans(),
        "small": st.none() | st.integers(-128, 127),
        "count": st.integers(-(2**63), 2**63 - 1),
        "big": st.integers(0, 2**64 - 1),
        "ratio": floats,
        "narrowed": floats,
        "exact": st.floats(),
        "text": st.none() | st.text(st.characters(codec="utf-8")) | st.binary(max_size=200),
        "label": st.sampled_from(["a", b"b", -1, 1]),
    }
)
PLAIN = {
    "flag": True,
    "small": 1,
    "count": 1,
    "big": 1,
    "ratio": 1.0,
    "narrowed": 1.0,
    "exact": 1.0,
    "text": "",
    "label": 0,
}


def counted(context):
    histograms = Histograms()
    for feature, values in context.arrays:
        histograms.add(feature, values)
    return histograms.sparse()


def assert_as_one_by_one(features, columns, supervised_keys=None):
    together, apart = Context(no_assets), Context(no_assets)
    made = ColumnEncoder.of(features, supervised_keys).encode(columns, together)
    encoder = Encoder(features, supervised_keys)
    for (_, example), record, *row in zip(columns, made.records, *made.columns, strict=True):
        expected = encoder.encode(example, apart)
        assert record == b"".join(expected.parts)
        assert repr(row) == repr([*hashes(expected, record), *expected.row])
    assert counted(together) == counted(apart)


def by_column(examples):
    return Columns(range(len(examples)), {name: [e[name] for e in examples] for name in FLAT})


def encoded(feature, cells):
    encoder = ColumnEncoder.of(sw.FeaturesDict({"x": feature}), None)
    return encoder.encode(Columns(range(len(cells)), {"x": cells}), Context(no_assets))


@pytest.mark.slow
@given(st.lists(rows, min_size=1, max_size=5), st.sampled_from([None, ("text", "label")]))
def test_columns_give_the_records_and_measures_of_single_examples(examples, supervised_keys):
    assert_as_one_by_one(FLAT, by_column(examples), supervised_keys)


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int32", "int64", "float16", "float32", "float64"]
)
@pytest.mark.parametrize("inner", [(), (3,)])
def test_arrays_do_too_to_the_last_bit(dtype, inner):
    random = np.random.default_rng(0)
    scale = {"uint8": 200, "int32": -1e9, "int64": -9e18}.get(dtype, 1e3)
    arrays = [
        (random.random((length, *inner)) * scale).astype(dtype)
        for length in (0, 1, 7, 0, 8, 50, 129, 1000, 0)
    ]
    arrays[1][:] = -0.0
    odd = [np.full((2, *inner), np.nan, dtype)] if dtype.startswith("float") else []
    long = np.concatenate(arrays * 8)
    for feature in (
        sw.Tensor(shape=(None, *inner), dtype=dtype),
        sw.Tensor(shape=(None, *inner), dtype=dtype, encoding="bytes"),
        sw.Sequence(sw.Tensor(shape=inner, dtype=dtype)),
    ):
        lists = [array.tolist() for array in arrays]
        for cells in (arrays, lists, Ragged.joined(arrays), arrays[:1], [*arrays, *odd], [long]):
            columns = Columns(range(len(cells)), {"x": cells})
            assert_as_one_by_one(sw.FeaturesDict({"x": feature}), columns)


def test_an_array_may_be_absent():
    features = sw.FeaturesDict({"x": sw.Tensor(shape=(2,), dtype=np.int8, optional=True)})
    assert_as_one_by_one(features, Columns(range(3), {"x": [(1, 2), None, [3.0, True]]}))


@pytest.mark.parametrize(
    "odd",
    [
        [1],
        [1, 2, 3],
        [],
        [[1], [2]],
        [1, 0.5],
        [1, 2**31],
        [1, None],
        ["1", "2"],
        np.array(1),
        None,
    ],
)
def test_an_array_that_does_not_fit_is_left_to_the_other_encoder(odd):
    for feature in (sw.Tensor(shape=(2,), dtype=np.int32), sw.Sequence(np.int32, length=2)):
        assert encoded(feature, [[1, 2], [3, 4]])
        assert encoded(feature, [[1, 2], odd]) is None


def test_a_row_of_floats_does_not_round_the_integers_of_another():
    assert encoded(sw.Sequence(np.int64), [[2**53 + 1], [1]])
    assert encoded(sw.Sequence(np.int64), [[2**53 + 1], [1.0]]) is None


def test_an_array_waits_as_a_copy_and_only_if_it_is_small():
    encoder = ColumnEncoder.of(sw.FeaturesDict({"x": sw.Tensor(shape=(None, 2), dtype=int)}), None)
    for reused in ([[1, 2]], np.array([[1, 2]])):
        [waiting] = encoder.values_of({"x": reused})
        reused[0][0] = 9
        assert waiting.tolist() == [[1, 2]]
    assert encoder.values_of({"x": np.zeros((3000, 2), int)}) is None
    assert encoder.values_of({"x": [[1, 2], [3]]}) is None


@given(st.lists(st.lists(st.integers(0, 9), max_size=3), max_size=5), st.data())
def test_ragged_rows_read_as_a_list_of_lists(lists, data):
    rows, some = Ragged.joined(lists), data.draw(st.slices(len(lists)))
    assert list(rows) == [rows[at - len(lists)] for at in range(len(lists))] == lists
    assert list(rows[some]) == lists[some]
    assert list(rows.where([len(row) != 1 for row in lists])) == [r for r in lists if len(r) != 1]


@pytest.mark.parametrize("shape", [(4, 5, 1), (40, 30, 3)])
def test_a_stack_of_images_does_too(shape):
    images = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    features = sw.FeaturesDict({"image": sw.Image(shape=shape)})
    assert_as_one_by_one(features, Columns(range(3), {"image": images}))


@pytest.mark.parametrize(
    "odd",
    [
        {"small": 128},
        {"big": -1},
        {"ratio": 1e39},
        {"label": "c"},
        {"text": "\ud800"},
        {"count": None},
    ],
)
def test_a_value_that_does_not_fit_is_left_to_the_other_encoder(odd):
    encoder = ColumnEncoder.of(FLAT, None)
    assert encoder.encode(by_column([PLAIN, PLAIN]), Context(no_assets))
    assert encoder.encode(by_column([PLAIN, PLAIN | odd]), Context(no_assets)) is None


@pytest.mark.parametrize("odd", [{"text": bytearray(1)}, {"count": np.array(1)}, {"more": 1}])
def test_a_value_that_could_change_does_not_wait(odd):
    encoder = ColumnEncoder.of(FLAT, None)
    assert encoder.values_of(PLAIN)
    assert encoder.values_of(PLAIN | odd) is None


def test_a_subclass_with_its_own_encoding_is_not_passed_over():
    class Lower(sw.Text):
        def encode(self, value, context):
            return super().encode(value.lower(), context)

    assert ColumnEncoder.of(sw.FeaturesDict({"text": sw.Text()}), None)
    assert ColumnEncoder.of(sw.FeaturesDict({"text": Lower()}), None) is None
    for boxes in (sw.BBoxFeature(), sw.Sequence(sw.BBoxFeature())):
        assert ColumnEncoder.of(sw.FeaturesDict({"boxes": boxes}), None) is None


@given(st.lists(st.text("a\\é/")) | st.lists(st.integers()) | st.lists(st.integers() | st.binary()))
def test_keys_are_ranked_and_named_alike_in_bulk(keys):
    rank_of = sharding.ranker("train", shuffled=True)
    assert sharding.ranks_of(keys, "train", shuffled=True) == list(map(rank_of, keys))
    assert list(sharding.key_texts(keys)) == list(map(sharding.key_text, keys))
