"""Credentials, buckets, permissions and outages: each is named, and only outages are retried."""

import socket
import threading

import google.auth
import pytest
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from google.oauth2.credentials import Credentials

from shardwright.errors import StorageError, TransientError, UsageError
from shardwright.publisher import check_can_publish
from shardwright.stores import store_for
from shardwright.stores.gcs import client, upload
from shardwright.stores.probe import require_answer
from shardwright.versions.bucket import Bucket
from support.gcs_emulator import refusal

store = store_for("gs://")
LONG = pytest.param("gs://b/" + "é" * 513, id="long")


class Search:
    """Stands in for Google's search for credentials, which would leave this machine."""

    def __init__(self):
        self.result, self.count = Credentials("secret"), 0

    def __call__(self, scopes):
        self.count += 1
        if isinstance(self.result, Exception):
            raise self.result
        return self.result, None


@pytest.fixture
def search(monkeypatch):
    monkeypatch.setattr(google.auth, "default", search := Search())
    return search


@pytest.fixture
def no_emulator(gcs, search, monkeypatch):
    """The front, reached as if it were GCS itself."""
    monkeypatch.setenv("API_ENDPOINT_OVERRIDE", gcs.url)
    monkeypatch.delenv("STORAGE_EMULATOR_HOST")
    assert client.account().client().api_endpoint == gcs.url
    yield gcs
    client._account.cache_clear()


@pytest.fixture
def closed_port(gcs, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"127.0.0.1:{unused.getsockname()[1]}")
        yield


def test_a_public_bucket_needs_no_search_for_credentials(no_emulator, search):
    store.write(f"{no_emulator.root}/f", b"x")
    assert store.read(f"{no_emulator.root}/f") == b"x"
    require_answer(no_emulator.root, 30)
    assert search.count == 0
    assert len(no_emulator.requests) == 3


def test_a_private_bucket_gets_credentials_after_one_refusal(no_emulator, search):
    no_emulator.token = "secret"
    check_can_publish(Bucket(no_emulator.root))
    assert [request.status for request in no_emulator.requests] == [401, 200, 200, 200, 200]
    assert search.count == 1


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("action", ["read", "list", "write", "stream", "copy"])
def test_any_request_may_be_the_one_that_signs_in(no_emulator, search, monkeypatch, status, action):
    file, data = f"{no_emulator.root}/f", bytes(600_000)
    store.write(file, b"x")
    monkeypatch.setattr(upload, "CHUNK", 256 << 10)
    no_emulator.fail(lambda request: None if request.authorization else status, times=None)
    actions = {
        "read": lambda: store.read(file) == b"x",
        "list": lambda: store.children(no_emulator.root) == ["f"],
        "write": lambda: store.create(f"{file}2", b"y"),
        "stream": lambda: store.write(file, data) or store.read(file) == data,
        "copy": lambda: store.copy(file, f"{file}2") or store.read(f"{file}2") == b"x",
    }
    assert actions[action]()
    assert search.count == 1


def test_missing_credentials_are_named(no_emulator, search):
    no_emulator.token, search.result = "secret", DefaultCredentialsError("None were found.")
    with pytest.raises(StorageError, match=r"missing \(None were found\).*application-default"):
        check_can_publish(Bucket(no_emulator.root))


def test_expired_credentials_are_named(no_emulator, search):
    def refuse(request, scopes):
        raise RefreshError("invalid_grant")

    no_emulator.token, search.result = "secret", Credentials(None, refresh_handler=refuse)
    with pytest.raises(StorageError, match=r"refused \(invalid_grant\).*application-default"):
        check_can_publish(Bucket(no_emulator.root))


def test_an_emulator_never_gets_credentials(gcs, search):
    gcs.token = "secret"
    with pytest.raises(StorageError, match="STORAGE_EMULATOR_HOST"):
        check_can_publish(Bucket(gcs.root))
    assert search.count == 0


def test_the_usual_proxy_variables_work(gcs, closed_port, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", gcs.url)
    store.write(f"{gcs.root}/f", b"x")
    assert gcs.requests[0].path.startswith("http://127.0.0.1:")


def test_a_missing_bucket_is_named(gcs):
    with pytest.raises(StorageError, match=r"no bucket absent\..*buckets create gs://absent"):
        check_can_publish(Bucket("gs://absent/prefix"))
    assert len(gcs.requests) == 1


@pytest.mark.parametrize(
    ("method", "role"), [("GET", "objectViewer"), ("POST", "objectUser"), ("DELETE", "objectUser")]
)
def test_a_missing_permission_is_named(gcs, method, role):
    gcs.fail(403, method=method, times=None)
    with pytest.raises(StorageError, match=f"permission is missing.*roles/storage.{role}"):
        check_can_publish(Bucket(gcs.root))
    assert sum(request.status == 403 for request in gcs.requests) == 1


@pytest.mark.parametrize(
    ("status", "reason", "message", "fix"),
    [
        (403, "forbidden", "Provided scope(s) are not authorized", "access scopes"),
        (403, "retentionPolicyNotMet", "Subject to a retention policy", "bucket's settings"),
        (403, "accountDisabled", "The billing account is closed", "bucket's settings"),
        (412, "orgPolicyConstraintFailed", "Violates a constraint", "bucket's settings"),
    ],
)
def test_a_refusal_that_no_role_mends_is_told_apart(gcs, status, reason, message, fix):
    gcs.fail(refusal(status, message, reason), method="POST", times=None)
    with pytest.raises(StorageError, match=fix) as error:
        check_can_publish(Bucket(gcs.root))
    assert message in str(error.value)
    assert "roles/" not in str(error.value)


def test_a_creator_who_may_not_replace_learns_that_it_lost(gcs):
    store.write(f"{gcs.root}/claim", b"first")
    gcs.fail(403, method="POST", times=None)
    assert not store.create(f"{gcs.root}/claim", b"second")


def test_a_check_leaves_nothing_behind(gcs, tmp_path):
    check_can_publish(Bucket(gcs.root))
    check_can_publish(Bucket(str(tmp_path)))
    assert not [*store.walk(gcs.root), *(p for p in tmp_path.rglob("*") if p.is_file())]


def test_a_file_is_no_destination(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match=r"Cannot publish to .*file: Not a directory"):
        check_can_publish(Bucket(str(tmp_path / "file")))


@pytest.mark.parametrize(
    "root",
    ["gs://", "gs://Upper/x", "gs://a b/x", "s3://bucket", "gs://b/x\r", "gs://b/\udcff", LONG],
)
def test_a_bad_address_is_wrong_usage(gcs, root):
    with pytest.raises(UsageError):
        check_can_publish(Bucket(root))
    assert not gcs.requests


@pytest.mark.parametrize("fault", [503, 429, 409, "drop"])
def test_an_outage_is_retried(gcs, fault):
    gcs.fail(fault, times=9)
    assert store.stat(f"{gcs.root}/f") is None
    assert len(gcs.requests) == 10


@pytest.mark.parametrize("fault", [503, 429, 409, "drop"])
@pytest.mark.parametrize("action", [store.stat, store.read, store.children])
def test_an_outage_that_outlasts_the_retries_is_transient(gcs, no_retries, fault, action):
    gcs.fail(fault, times=None)
    with pytest.raises(TransientError, match="finished work is kept"):
        action(f"{gcs.root}/f")


def test_only_the_failed_page_of_a_listing_is_asked_for_again(gcs):
    for index in range(11):
        store.write(f"{gcs.root}/{index:02}", b"")
    gcs.requests.clear()
    gcs.fail("cut", path="pageToken")
    assert len(store.children(gcs.root)) == 11
    assert len(gcs.requests) == 4


def test_folder_markers_are_not_files(gcs):
    for name in ("a/", "a/b/", "a/c"):
        store.write(f"{gcs.root}/{name}", b"")
    assert store.children(f"{gcs.root}/a") == ["b/", "c"]
    assert [name for name, _ in store.walk(f"{gcs.root}/a")] == ["c"]
    store.delete_tree(f"{gcs.root}/a")
    assert store.children(gcs.root) == []


def test_probe_retries_an_outage_as_any_request_does(gcs):
    gcs.fail(503, times=8)
    require_answer(gcs.root, 30)
    assert [request.status for request in gcs.requests] == [503] * 8 + [200]


@pytest.mark.parametrize(("status", "cause"), [(401, "credentials"), (403, "permission")])
def test_probe_raises_a_refusal_as_it_is(gcs, status, cause):
    gcs.fail(status, times=None)
    with pytest.raises(StorageError, match=cause) as error:
        Bucket(gcs.root).require_answer()
    assert not isinstance(error.value, TransientError)


def test_probe_names_a_missing_bucket(gcs, tmp_path):
    require_answer(str(tmp_path / "absent"), 0)
    with pytest.raises(StorageError, match="no bucket absent"):
        require_answer("gs://absent", 30)


def test_probe_names_a_refused_connection(closed_port):
    with pytest.raises(TransientError, match="Connection refused"):
        require_answer("gs://bucket", 30)


def test_probe_does_not_wait_for_a_silent_server(gcs):
    answer, before = threading.Event(), set(threading.enumerate())
    gcs.fail(lambda request: answer.wait() and None)
    try:
        with pytest.raises(TransientError, match=r"did not answer within 0\.1 s"):
            require_answer(gcs.root, 0.1)
    finally:
        answer.set()
        # The probe must end while the emulator's address is still set.
        for thread in set(threading.enumerate()) - before:
            if "<lambda>" in thread.name:
                thread.join(30)
