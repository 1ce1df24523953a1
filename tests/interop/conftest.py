"""What the interop tests share."""

import os
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
APROC = Path(os.environ.get("APROC", PROJECT / "target/debug/aproc"))


class Server:
    """A real `aproc serve` on a workspace. Its log is `server.log` there."""

    def __init__(self, folder, *args, env=None):
        self.folder = Path(folder)
        listen = [] if "--listen" in args else ["--listen", "127.0.0.1:0"]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [APROC, "serve", *listen, *args], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=log, text=True
            )
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), (self.folder / "server.log").read_text()
        self.url = line.split()[-1]

    def admin(self, *args):
        """Runs `aproc admin`, and returns the first line that it prints."""
        done = subprocess.run([APROC, "admin", *args], cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.partition("\n")[0]

    def token(self, name):
        return self.admin("token", name)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)


@pytest.fixture
def serve():
    """Starts servers, as `serve(folder, *args)`, and stops them after the test."""
    servers = []

    def start(folder, *args, env=None):
        servers.append(Server(folder, *args, env=env))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
