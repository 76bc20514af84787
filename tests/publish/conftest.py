import shutil

import pytest


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    """Two builds of one version, with different content. Tests leave them unchanged."""
    from support.gcs_publishing import built

    return {salt: built(tmp_path_factory.mktemp("data"), salt=salt) for salt in "ab"}


@pytest.fixture
def folder(builds, tmp_path):
    """A copy of a build, in the data dir <tmp_path>/data."""
    shutil.copytree(builds["a"].removesuffix("/plain/1.0.0"), tmp_path / "data" / "words")
    return str(tmp_path / "data" / "words" / "plain" / "1.0.0")
