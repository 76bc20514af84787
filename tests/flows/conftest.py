import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest


@pytest.fixture(scope="session")
def demo_tars(tmp_path_factory):
    from shardwright.demo.tars import write_tars

    folder = tmp_path_factory.mktemp("tars")
    write_tars(str(folder))
    return folder


@pytest.fixture
def strings(tmp_path):
    """The folder that steers the dataset `puppet`."""
    (folder := tmp_path / "strings").mkdir()
    return folder


@pytest.fixture
def own_home(prefect_server, tmp_path):
    """The environment of a user who has used Prefect before, and has no server running."""
    environment = dict(prefect_server.environment)
    del environment["PREFECT_API_URL"]
    return environment | {"PREFECT_HOME": str(prefect_server.copy_home(tmp_path / "home"))}


@pytest.fixture
def inbox(in_prefect):
    """What the notification block custom-webhook/inbox delivers."""
    from prefect.blocks.notifications import CustomWebhookNotificationBlock

    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        CustomWebhookNotificationBlock(
            name="inbox",
            url=f"http://127.0.0.1:{server.server_port}/",
            json_data={"subject": "{{subject}}", "body": "{{body}}"},
        ).save("inbox", overwrite=True)
        yield messages
        server.shutdown()


@pytest.fixture
def page(prefect_server, needs):
    """A tab of headless Chromium, signed in to the shared server's UI."""
    from playwright.sync_api import sync_playwright

    def loopback_only(route):
        is_local = urlsplit(route.request.url).hostname == "127.0.0.1"
        route.continue_() if is_local else route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=needs("chromium"),
            args=[
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.route("**/*", loopback_only)
        page.goto(prefect_server.address)
        page.locator("input[type=password]").fill(prefect_server.password)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "login" not in url)
        yield page
        browser.close()
