import random

import pytest

from shardwright.stores import store_for


@pytest.mark.parametrize("seed", range(4))
def test_a_durable_file_holds_what_was_written_however_it_was_cut(tmp_path, seed):
    dice = random.Random(seed)
    pieces = [dice.randbytes(dice.choice([0, 1, 4095, 4 << 20, 9_000_001])) for _ in range(5)]
    with store_for(location := str(tmp_path / "file")).writer(location) as file:
        for piece in pieces:
            file.write(piece)
            if dice.random() < 0.2:
                file.flush()
        assert file.tell() == sum(map(len, pieces))
    assert (tmp_path / "file").read_bytes() == b"".join(pieces)
