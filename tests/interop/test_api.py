"""The API against its own OpenAPI description, and its metrics against Prometheus's parser."""

import json
import re
import sqlite3
from contextlib import closing

import httpx
import pytest
from conftest import PROJECT
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator
from prometheus_client.openmetrics.parser import text_string_to_metric_families

SPEC = json.loads((PROJECT / "src/serve/openapi.json").read_text())
OPERATIONS = {(method, path) for path, methods in SPEC["paths"].items() for method in methods}

CONFIG = """
[people.dana]
[people.eve]
[people.ivan]
[agents.writer]
command = ["sh", "-c", "echo a draft | tee $APROC_JOB/out/draft.txt"]
price = "0.40 USD"
"""
DOCUMENT = """PROCESS: sample   id: team/sample   v1
owner: dana   effective: 2026-01-05
trigger: asked
  carries: bill - the bill, optional
  watch: every=50 years
concurrency: one run per subject - a second joins the first
goal: done
phases:
  write - harness: a draft   owner: writer   automation: autonomous   after: trigger
  sign - human: sign it   owner: eve   automation: never   after: write   by: 3 days
handoffs: none
bindings:
  roster: us
  systems: none
  data: none
measures:
  quality gate: right
"""


def resolved(node):
    """A schema with its references laid out, in which a member that is not described is an error."""

    def inlined(node, closes):
        if isinstance(node, list):
            return [inlined(item, closes) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            return inlined(SPEC["components"][kind][name], closes)
        closed = {"unevaluatedProperties": False} if closes and ("properties" in node or "allOf" in node) else {}
        return {key: inlined(value, key != "allOf") for key, value in node.items()} | closed

    return inlined(node, True)


def check(schema, value):
    Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(value)


class Caller:
    """Holds each request and answer to the description, and notes which operations it has seen succeed."""

    def __init__(self, server, name, succeeded):
        headers = {"Authorization": f"Bearer {server.token(name)}"} if name else {}
        self.http = httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False)
        self.succeeded = succeeded

    def __call__(self, status, method, route, *values, **options):
        path = re.sub(r"\{\w+\}", "{}", route).format(*values)
        response, operation = self.http.request(method, path, **options), resolved(SPEC["paths"][route][method])
        assert response.status_code == status, f"{method} {path}: {response.text}"
        if status < 300:
            self.succeeded.add((method, route))
            assert set(options.get("params", ())) <= {given["name"] for given in operation.get("parameters", ())}
            if "json" in options:
                check(operation["requestBody"]["content"]["application/json"]["schema"], options["json"])
        described = operation["responses"][str(status)].get("content")
        if described is None:
            assert not response.content
            return None
        kind = response.headers["content-type"].split(";")[0]
        assert kind in described
        if kind != "application/json":
            return response.text
        check(described[kind]["schema"], response.json())
        return response.json()


@pytest.fixture
def server(tmp_path, serve):
    (tmp_path / "aproc.toml").write_text(CONFIG)
    (tmp_path / "sample.process.txt").write_text(DOCUMENT)
    (tmp_path / "broken.process.txt").write_text(DOCUMENT.replace("team/sample", "team/broken").replace("never", "no"))
    server = serve(tmp_path)
    server.admin("role", "dana", "admin")
    return server


def test_the_description_is_valid_and_is_the_one_that_is_served(server):
    OpenAPIV31SpecValidator(SPEC).validate()
    assert Caller(server, None, set())(200, "get", "/openapi.json") == SPEC


def test_it_names_exactly_the_routes_and_methods_that_exist(server):
    sources = [file for file in (PROJECT / "src/serve").rglob("*.rs") if "pages" not in file.parts]
    routes = {route for file in sources for route in re.findall(r'\.route\(\s*"([^"]+)"', file.read_text())}
    assert {route.replace("{*", "{") for route in routes - {"/v1/{*unknown}"}} == set(SPEC["paths"])
    stranger = Caller(server, None, set())
    for route, methods in SPEC["paths"].items():
        refusal = stranger.http.options(re.sub(r"\{\w+\}", "1", route))
        assert set(refusal.headers["allow"].lower().split(",")) - {"head"} == set(methods), route
        for method, operation in methods.items():
            stranger(200 if operation.get("security") == [] else 401, method, route, "1", "1")


def drive_runs(dana, eve, ivan):
    wait, start = {"params": {"wait": 60}}, {"process": "team/sample", "budget": "5 USD", "subject": "one"}
    parts = [("json", (None, json.dumps(start))), ("attach", ("a.bin", b"\0")), ("carry.bill", ("bill.txt", b"due"))]
    once = {"files": parts, "headers": {"Idempotency-Key": "first"}, **wait}
    (ask,) = dana(201, "post", "/v1/runs", **once)["waiting"]
    assert dana(201, "post", "/v1/runs", **once)["repeated"]
    assert dana(200, "post", "/v1/runs", json=start | {"words": "more", "cast": {}})["joined"]
    dana(422, "post", "/v1/runs", json={"process": "team/sample", "carry": {"other": "x"}})
    dana(400, "post", "/v1/runs", json={"proces": "team/sample"})
    dana(409, "post", "/v1/runs", json=start | {"digest": "sha256:" + "0" * 64})
    dana(413, "post", "/v1/runs", json=start | {"words": "x" * (2 << 20)})
    eve(403, "post", "/v1/runs", json=start)
    assert dana(200, "get", "/v1/runs", params={"limit": 1})["next"] == "2"
    assert dana(200, "get", "/v1/runs", params={"cursor": "2", "open": True, "process": "team/sample"})["runs"]
    assert eve(200, "get", "/v1/asks")["asks"]
    assert eve(200, "get", "/v1/asks/{ask}", ask["ask"])["upstream"]
    assert eve(200, "get", "/v1/runs/{run}", 1)["phases"]
    ivan(404, "get", "/v1/runs/{run}", 1)
    assert eve(200, "get", "/v1/runs/{run}/pieces/{digest}", 1, ask["materials"][0]["pieces"][0]["digest"])
    dana(200, "post", "/v1/runs/{run}/continue", 1)
    dana(409, "post", "/v1/runs/{run}/purge", 1)
    messages = "post", "/v1/runs/{run}/messages", 1
    assert dana(200, *messages, json={"message": "what did you commit"})["commitments"]
    dana(422, *messages, json={"message": "yes", "phase": "sign"})
    eve(200, *messages, json={"message": "yes", "ask": ask["ask"]}, **wait)
    dana(422, *messages, json={"message": "stop"})
    eve(409, "get", "/v1/asks/{ask}", ask["ask"])
    assert dana(200, "get", "/v1/runs/{run}", 1, **wait)["result"]

    dana(201, "post", "/v1/runs", json=start | {"driver": "ivan"})
    (offer,) = ivan(200, "get", "/v1/runs/{run}/platform", 3, params={"after": 0})["waiting"]
    ivan(200, "post", "/v1/runs/{run}/platform/sends", 3, json=offer)
    ivan(409, "post", "/v1/runs/{run}/platform/sends", 3, json=offer)


def read_records(server, dana, eve):
    assert dana(200, "get", "/v1/runs/{run}/record", 1)["after_close"]
    assert "RUN DONE" in dana(200, "get", "/v1/runs/{run}/record", 1, params={"format": "text"})
    for part in ["account", "export", "verify"]:
        dana(200, "get", "/v1/runs/{run}/" + part, 1)
        eve(403, "get", "/v1/runs/{run}/" + part, 1)
    so_far = {"params": {"after": 0, "follow": False}}
    for stream in [dana(200, "get", "/v1/runs/{run}/events", 1), eve(200, "get", "/v1/events", **so_far)]:
        events = re.findall(r"^event: event\nid: \d+\ndata: (.*)$", stream, re.MULTILINE)
        assert len(events) > 3
        assert stream.endswith("event: end\ndata: {}\n\n")
        for event in events:
            check(resolved(SPEC["components"]["schemas"]["Event"]), json.loads(event))
    dana(200, "post", "/v1/runs/{run}/purge", 1)
    with closing(sqlite3.connect(server.folder / ".aproc/runs.db")) as store, store:
        store.execute("UPDATE runs SET events = events + 1 WHERE id = 1")
    assert not dana(200, "get", "/v1/runs/{run}/verify", 1)["verified"]


def administer(dana, eve):
    eve(200, "get", "/v1/me")
    eve(403, "get", "/v1/people")
    dana(200, "put", "/v1/people/{name}", "ivan", json={"role": "auditor", "may_start": ["team/*"]})
    changed = dana(200, "patch", "/v1/people/{name}", "ivan", json={"add": {"may_charge": ["sales"]}})
    assert changed["rights"] == {"role": "auditor", "may_start": ["team/*"], "may_charge": ["sales"]}
    dana(404, "post", "/v1/people/{name}/invitations", "nobody")
    dana(201, "post", "/v1/people/{name}/invitations", "ivan")
    token = dana(201, "post", "/v1/people/{name}/tokens", "writer", json={"label": "ci", "days": 1})
    dana(200, "get", "/v1/people")
    dana(204, "delete", "/v1/credentials/{id}", token["id"])
    dana(200, "delete", "/v1/people/{name}/credentials", "ivan")
    dana(200, "get", "/v1/access-log")


def test_real_answers_of_every_operation_are_as_described(server):
    succeeded = set()
    dana, eve, ivan = (Caller(server, name, succeeded) for name in ["dana", "eve", "ivan"])
    for route in ["/openapi.json", "/health", "/metrics", "/.well-known/agent-card.json"]:
        dana(200, "get", route)
    broken, sample = dana(200, "get", "/v1/processes")["processes"]
    assert broken["problems"]
    assert sample["next_tick"]
    assert dana(200, "get", "/v1/processes/{id}", "team%2Fsample")["text"] == DOCUMENT
    drive_runs(dana, eve, ivan)
    call = {"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": "1"}}
    assert "result" in dana(200, "post", "/a2a", json=call, headers={"A2A-Version": "1.0"})
    read_records(server, dana, eve)
    administer(dana, eve)
    assert succeeded == OPERATIONS


def test_prometheus_reads_the_metrics(server):
    dana = Caller(server, "dana", set())
    dana(201, "post", "/v1/runs", json={"process": "team/sample", "budget": "1 USD"}, params={"wait": 60})
    families = list(text_string_to_metric_families(dana(200, "get", "/metrics")))
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["aproc_runs", "waiting"] == values[("aproc_jobs_delivered_total",)] == 1
    assert values["aproc_http_requests_total", "POST", "/v1/runs", "201"] == 1
    assert values["aproc_http_request_seconds_count", "/v1/runs"] == 1
