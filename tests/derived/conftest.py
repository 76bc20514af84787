import pytest

from shardwright.builds import generate
from shardwright.engine.executors import envelope
from support.derived import Shelf


class InProcess:
    """Pickles each task as the pool does, and spares each of many builds a worker's start."""

    def __init__(self, size):
        pass

    def run(self, tasks, tick):
        return (envelope.load_result(envelope.run_task(envelope.dump_task(t))) for t in tasks)

    def close(self):
        pass


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "LocalPool", InProcess)
    return Shelf(tmp_path)
