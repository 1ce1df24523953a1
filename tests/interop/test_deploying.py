"""The deployment page's own nginx configuration, on loopback with a test authority. Needs nginx, openssl and chromium."""

import base64
import hashlib
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from browsing import PATIENCE_MS, QUIET
from conftest import APROC, PROJECT, Server
from playwright.sync_api import expect, sync_playwright
from test_api import DOCUMENT

CONFIG = """
[people.dana]
[people.eve]
[agents.writer]
command = ["sh", "-c", "cp -R $APROC_JOB/in/. $APROC_JOB/out; echo a draft"]
"""


def openssl(folder, command):
    return subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True).stdout


def make_certificates(folder):
    new = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    openssl(folder, f"{new} -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign")
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    openssl(folder, f"{new} -subj /CN=server -keyout key.pem -out chain.pem -CA ca.pem -CAkey ca.key {leaf}")


def configuration(folder, port, server):
    """The page's text, with only its addresses and folders changed."""
    (site,) = re.findall(r"```nginx\n(.*?)```", (PROJECT / "docs/deploying.md").read_text(), re.DOTALL)
    for old, new in [
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("http://127.0.0.1:7377", server.url),
        ("/etc/ssl/aproc", folder),
        ("/var/log/nginx", folder),
    ]:
        assert old in site
        site = site.replace(old, str(new))
    spools = "".join(f"{kind}_temp_path spool;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    return f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {spools}\n{site} }}"


@dataclass
class Deployment:
    server: Server
    url: str
    folder: Path

    def aproc(self, name, *args, trusted=True):
        env = os.environ | {"APROC_SERVER": self.url, "APROC_TOKEN": self.server.token(name)}
        env |= {"APROC_CA_FILE": str(self.folder / "ca.pem")} if trusted else {}
        return subprocess.run([APROC, *args], cwd=self.folder, env=env, capture_output=True, text=True, check=False)


@pytest.fixture
def deployed(tmp_path, serve):
    nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    assert nginx, "this test needs nginx"
    workspace, folder = tmp_path / "workspace", tmp_path / "proxy"
    workspace.mkdir()
    folder.mkdir()
    (workspace / "aproc.toml").write_text(CONFIG)
    (workspace / "sample.process.txt").write_text(DOCUMENT)
    make_certificates(folder)
    # nginx takes no port 0, so it inherits a socket, as it does from itself in an upgrade.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        server = serve(workspace, "--public-url", f"https://127.0.0.1:{port}", "--max-upload", "64")
        (folder / "nginx.conf").write_text(configuration(folder, port, server))
        command, inherited = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "start.log"], listener.fileno()
        proxy = subprocess.Popen(command, env={"NGINX": f"{inherited};"}, pass_fds=[inherited])
    while not (folder / "nginx.pid").exists():
        assert proxy.poll() is None, (folder / "start.log").read_text()
        time.sleep(0.01)
    yield Deployment(server, f"https://127.0.0.1:{port}", folder)
    proxy.terminate()
    proxy.wait()


def test_the_command_line_moves_a_large_file_both_ways_and_needs_the_authority(deployed):
    large = os.urandom(40 << 20)
    (deployed.folder / "large.bin").write_bytes(large)
    untrusted = deployed.aproc("dana", "run", "team/sample", trusted=False)
    assert untrusted.returncode == 2
    assert "APROC_CA_FILE" in untrusted.stderr

    started = deployed.aproc("dana", "run", "team/sample", "--attach", "large.bin")
    assert started.returncode == 3, started.stderr
    assert "write: sent to writer" in started.stderr
    assert f"{deployed.url}/v1/runs/1/pieces/" in started.stdout
    assert deployed.aproc("dana", "export", "1", "out").returncode == 0
    assert (deployed.folder / "out/pieces/write/large.bin").read_bytes() == large
    assert deployed.aproc("dana", "verify", "out").returncode == 0

    (deployed.folder / "large.bin").write_bytes(large * 2)
    assert "at most 64 MiB" in deployed.aproc("dana", "run", "team/sample", "--attach", "large.bin").stderr


def test_a_person_signs_in_and_decides_while_a_stream_tells_of_it(deployed):
    assert deployed.aproc("dana", "run", "team/sample").returncode == 3
    # Chromium takes no authority's file, so it is given the digest of the one key to trust.
    key = hashlib.sha256(openssl(deployed.folder, "pkey -in key.pem -pubout -outform der")).digest()
    trust = f"--ignore-certificate-errors-spki-list={base64.b64encode(key).decode()}"
    headers = {"Authorization": f"Bearer {deployed.server.token('dana')}"}
    tls = ssl.create_default_context(cafile=deployed.folder / "ca.pem")
    with (
        httpx.Client(base_url=deployed.url, verify=tls, headers=headers, timeout=120, trust_env=False) as api,
        api.stream("GET", "/v1/events") as stream,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, trust])
        page = browser.new_context(base_url=deployed.url).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.goto(deployed.server.admin("invite", "eve"))
        with page.expect_navigation():
            page.get_by_role("button", name="Sign in as eve").click()
        cookies = page.context.cookies()
        assert cookies
        assert all(one["secure"] and one["httpOnly"] and one["name"].startswith("__Host-") for one in cookies)
        page.locator("a[href^='/asks/1.1']").first.click()
        expect(page.get_by_text("a draft").first).to_be_visible()
        with page.expect_navigation():
            page.locator("button[value=yes]").click()
        # This stream never ends, so the event comes only if the proxy holds nothing back.
        events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        answered = next(event for event in events if event["event"] == "answered")
        assert (answered["by"]["name"], list(answered["by"]["identified"])) == ("eve", ["session"])
        browser.close()
    assert deployed.aproc("dana", "continue", "1").returncode == 0
    logs = "".join(log.read_text() for log in deployed.folder.glob("*.log"))
    assert "POST" in logs
    assert "aproc_" not in logs
