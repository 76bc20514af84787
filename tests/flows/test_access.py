"""Who may use a server that Shardwright starts."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

pytestmark = pytest.mark.slow

IN_A_SCRIPT = """
import httpx
from prefect.settings import get_current_settings
from shardwright.flows.base import flow

@flow
def knock():
    return httpx.post(f"{get_current_settings().api.url}/flows/filter", trust_env=False).status_code

print(knock())
"""


def status(server, password=None, **headers):
    auth = password and tuple(password.split(":"))
    url = f"{server.address}/api/deployments/filter"
    return httpx.post(url, content=b"{}", auth=auth, headers=headers, trust_env=False).status_code


def test_serve_asks_for_a_password_that_only_the_user_can_read(prefect_server):
    assert status(prefect_server) == status(prefect_server, "shardwright:other") == 401
    assert status(prefect_server, prefect_server.password) == 200

    files = [each for each in prefect_server.home.iterdir() if each.is_file()]
    holders = [each for each in files if prefect_server.password.encode() in each.read_bytes()]
    modes = {each.name: each.stat().st_mode & 0o777 for each in holders}
    assert modes == {"shardwright-password": 0o600, "profiles.toml": 0o600}
    assert "shardwright-password" in (prefect_server.home / "serve.log").read_text()


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.example:8000", "Origin": "http://localhost.example:8000"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(prefect_server, headers, expected):
    assert status(prefect_server, prefect_server.password, **headers) == expected


def test_a_foreign_page_gets_no_websocket(prefect_server):
    url = prefect_server.address.replace("http", "ws") + "/api/events/out"
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, origin="https://elsewhere.example", subprotocols=["prefect"], proxy=None)


def test_a_flow_in_a_script_gets_an_embedded_server_with_a_password(own_home):
    command = [sys.executable, "-c", IN_A_SCRIPT]
    assert subprocess.check_output(command, env=os.environ | own_home, text=True) == "401\n"
    assert not Path(own_home["PREFECT_HOME"], "profiles.toml").exists()


def test_the_users_own_password_is_used_and_an_exposed_one_is_replaced(tmp_path, monkeypatch):
    from shardwright.flows.server.password import password_file, read_password

    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    generated = read_password()
    assert read_password() == generated
    password_file().chmod(0o644)
    assert read_password() != generated
    assert password_file().stat().st_mode & 0o777 == 0o600

    monkeypatch.setenv("PREFECT_API_AUTH_STRING", "ada:own")
    assert read_password() == "ada:own"
