"""An exported run, checked by implementations of JCS, Ed25519 and SHA-256 that share no code with aproc."""

import base64
import hashlib
import json
import subprocess

import pytest
import rfc8785
from conftest import APROC
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

TAG = "agent-process-close-v1"
DOCUMENT = """PROCESS: sign   id: team/sign   v2
owner: dana   effective: 2026-01-01
trigger: asked
concurrency: runs may overlap
goal: signed
phases:
  sign - human: signed   owner: dana   after: trigger   automation: never
"""


def aproc(folder, *args, code=0):
    done = subprocess.run([APROC, *args], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return done.stdout.strip()


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def signed_bytes(close):
    return f"{TAG}\n".encode() + rfc8785.dumps({key: value for key, value in close.items() if key != "signatures"})


def close_a_run(folder):
    aproc(folder, "run", "p.process.txt", "naïve “words” 😀", "--as", "dana", code=3)
    aproc(folder, "send", "1", "yes", "--phase", "sign", "--as", "mallory", code=1)
    aproc(folder, "send", "1", "yes: très bien", "--phase", "sign", "--as", "dana")
    aproc(folder, "export", "1", "out")
    return json.loads((folder / "out/close.json").read_bytes())


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "aproc.toml").write_text("[people.dana]\n")
    (tmp_path / "p.process.txt").write_text(DOCUMENT)
    return tmp_path


def test_the_close_verifies_and_names_every_event_by_its_exact_bytes(workspace):
    public = aproc(workspace, "key", "dana")
    close = close_a_run(workspace)
    (signature,) = close["signatures"]
    assert (close["by"], signature["by"], signature["tag"], signature["alg"]) == (public, public, TAG, "ed25519")
    assert (close["format"], close["role"], close["act"]) == (TAG, "process-owner", "close")
    assert close["process"] == {"id": "team/sign", "version": 2}
    assert (close["run"], close["outcome"]) == ("run 1", "completed")

    key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public))
    key.verify(base64.b64decode(signature["sig"]), signed_bytes(close))
    with pytest.raises(InvalidSignature):
        key.verify(base64.b64decode(signature["sig"]), signed_bytes(close | {"outcome": "abandoned"}))

    lines = (workspace / "out/record.jsonl").read_bytes().splitlines()
    assert close["records"] == [digest(line) for line in lines]
    assert [json.loads(line)["prev"] for line in lines] == [None, *close["records"][:-1]]


def test_aproc_signs_with_a_key_and_accepts_a_signature_that_were_made_elsewhere(workspace):
    aproc(workspace, "key", "dana")
    pem = workspace / ".aproc/keys/dana.pem"
    assert isinstance(serialization.load_pem_private_key(pem.read_bytes(), None), Ed25519PrivateKey)
    key = Ed25519PrivateKey.generate()
    pem.write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    public = base64.b64encode(key.public_key().public_bytes_raw()).decode()
    close = close_a_run(workspace) | {"a later member": ["€", 1e21, 0.5]}
    assert close["by"] == public

    close["signatures"][0]["sig"] = base64.b64encode(key.sign(signed_bytes(close))).decode()
    (workspace / "out/close.json").write_text(json.dumps(close))
    manifest = json.loads((workspace / "out/manifest.json").read_bytes())
    manifest["files"]["close.json"] = digest((workspace / "out/close.json").read_bytes())
    (workspace / "out/manifest.json").write_text(json.dumps(manifest))
    assert f"signed by {public}" in aproc(workspace, "verify", "out", "--key", public)
