"""A web service on Python's own HTTP, TLS and multipart code holds a phase."""

import json
import os
import ssl
import subprocess
import threading
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import APROC
from test_a2a_holder import DOCUMENT, RUN

KEY = "plain-words-that-open-doors"


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.heard.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Length", "4")
        self.end_headers()
        self.wfile.write(b"done")


@pytest.fixture
def heard(tmp_path):
    """The requests that reach a service with a certificate of its own, in `cert.pem`."""
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=service"
    uses = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run(f"{make} {uses}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.socket, server.heard = context.wrap_socket(server.socket, server_side=True), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    entry = f'url = "https://127.0.0.1:{server.server_port}"\nkey-env = "FAR_KEY"'
    (tmp_path / "aproc.toml").write_text(f"[run.retry]\nbackoff = 0\n[people.dana]\n[agents.far]\n{entry}\n")
    (tmp_path / "p.process.txt").write_text(DOCUMENT)
    yield server.heard
    server.shutdown()


def run(folder, *args, **variables):
    environment = {**os.environ, "FAR_KEY": KEY, **variables}
    command = [APROC, *RUN, *args]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120, check=False
    )


def test_a_service_with_an_unknown_certificate_is_sent_nothing(heard, tmp_path):
    done = run(tmp_path)
    assert (done.returncode, heard) == (3, [])
    assert "could not be reached: invalid peer certificate" in done.stdout


def test_large_files_arrive_whole_over_tls(heard, tmp_path):
    files = {"scan.bin": os.urandom(17 << 20), "notes.txt": b"two\r\nlines\n"}
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    done = run(tmp_path, "--attach", "scan.bin", "--attach", "notes.txt", SSL_CERT_FILE="cert.pem")
    assert done.returncode == 0, done.stdout + done.stderr
    ((headers, body),) = heard
    work, *parts = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body).get_payload()
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert [file["name"] for file in json.loads(work.get_payload())["files"]] == [part.get_filename() for part in parts]
    assert {part.get_filename(): part.get_payload(decode=True) for part in parts} == files
