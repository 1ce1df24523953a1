"""A copy of the agent's package, driven by the official Python client of A2A."""

import asyncio
import contextlib
import json
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import pytest
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.utils import errors
from conftest import APROC
from google.protobuf import json_format, struct_pb2
from test_acp import DOCUMENT

State = types.TaskState
START = 'start example/sign-off carry request="Two chairs"'


@pytest.fixture
def agent(tmp_path, serve):
    """`dana` owns the copy and answers its gate. `scout` is an agent that may start runs."""
    named = ["--name", "Acme runner", "--organisation", "Acme", "--url", "https://acme.example"]
    made = subprocess.run([APROC, "agent", "init", tmp_path, "--as", "dana", *named], capture_output=True, check=True)
    with (tmp_path / "aproc.toml").open("a") as config:
        config.write('[agents.scout]\ncommand = ["true"]\n')
    server = serve(tmp_path)
    server.admin("allow", "scout", "example/*")
    server.dana = next(word for word in made.stdout.decode().split() if word.startswith("aproc_"))
    server.scout = server.token("scout")
    return server


@contextlib.asynccontextmanager
async def connect(server, token, streaming=True):
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        card = await A2ACardResolver(http, server.url).get_agent_card()
        client = await create_client(card, ClientConfig(httpx_client=http, streaming=streaming))
        client.card = card
        yield client


async def say(client, *parts, **fields):
    parts = [types.Part(text=part) if isinstance(part, str) else part for part in parts]
    message = types.Message(**{"message_id": str(uuid.uuid4()), **fields}, role=types.Role.ROLE_USER, parts=parts)
    return [event async for event in client.send_message(types.SendMessageRequest(message=message))]


def last_status(events):
    return events[-1].task.status if events[-1].HasField("task") else events[-1].status_update.status


def data_of(message):
    return json_format.MessageToDict(message.parts[1].data)


def test_an_agent_starts_a_run_and_follows_it_through_a_persons_gate_to_its_account(agent):
    async def main():
        async with connect(agent, agent.scout) as scout, connect(agent, agent.dana) as dana:
            assert (scout.card.name, scout.card.provider.organization) == ("Acme runner", "Acme")
            assert [skill.id for skill in scout.card.skills] == ["run-a-process", "example/sign-off"]

            request = {"start": "example/sign-off", "carry": {"request": {"file": "quote.bin"}}}
            data = types.Part(data=json_format.ParseDict(request, struct_pb2.Value()))
            started = await say(scout, data, types.Part(raw=b"\x00\xff", filename="quote.bin"), context_id="chairs")
            task, status = started[0].task, last_status(started)
            assert (task.context_id, status.state) == ("chairs", State.TASK_STATE_INPUT_REQUIRED)
            [gate] = data_of(status.message)["waiting"]
            assert gate["command"] in status.message.parts[0].text

            [refused] = await say(scout, gate["command"], task_id=task.id)
            assert "dana" in data_of(refused.message)["refused"]

            following = scout.subscribe(types.SubscribeToTaskRequest(id=task.id))
            assert (await anext(following)).task.status.state == State.TASK_STATE_INPUT_REQUIRED
            assert last_status(await say(dana, gate["command"], task_id=task.id)).state == State.TASK_STATE_COMPLETED
            followed = [event async for event in following]
            assert last_status(followed).state == State.TASK_STATE_COMPLETED

            streamed = [event.artifact_update.artifact for event in followed if event.HasField("artifact_update")]
            result, account, record = (await scout.get_task(types.GetTaskRequest(id=task.id))).artifacts
            assert streamed == [result, account, record]
            assert [(part.filename, part.raw) for part in result.parts] == [("quote.bin", b"\x00\xff")]
            assert account.name == "account"
            assert "goal reached" in account.parts[0].text
            assert "RUN DONE" in record.parts[0].text
            with pytest.raises(errors.UnsupportedOperationError):
                await say(dana, "status", task_id=task.id)
            with pytest.raises(errors.TaskNotCancelableError):
                await scout.cancel_task(types.CancelTaskRequest(id=task.id))

    asyncio.run(main())


def test_tasks_are_started_once_and_are_listed_and_cancelled(agent):
    async def main():
        async with connect(agent, agent.scout, streaming=False) as scout:
            ids = [(await say(scout, START, message_id=name, context_id=name))[0].task.id for name in "aabc"]
            assert ids == ["1", "1", "2", "3"]
            assert last_status(await say(scout, "start example/sign-off")).state == State.TASK_STATE_REJECTED
            for _ in range(2):
                cancelled = await scout.cancel_task(types.CancelTaskRequest(id="2"))
                assert cancelled.status.state == State.TASK_STATE_CANCELED

            async def listed(**wanted):
                page = await scout.list_tasks(types.ListTasksRequest(**wanted))
                return [task.id for task in page.tasks], page.next_page_token, page.total_size

            first, token, total = await listed(page_size=3)
            assert (first, total) == (["4", "3", "2"], 4)
            assert await listed(page_size=3, page_token=token) == (["1"], "", 4)
            assert await listed(status=State.TASK_STATE_INPUT_REQUIRED) == (["3", "1"], "", 2)
            assert await listed(context_id="b") == (["2"], "", 1)
            with pytest.raises(errors.InvalidParamsError):
                await say(scout, "status", task_id="1", context_id="c")
            with pytest.raises(errors.TaskNotFoundError):
                await scout.get_task(types.GetTaskRequest(id="99"))

    asyncio.run(main())


def test_a_holders_progress_is_streamed_and_its_request_for_permission_is_input_required(tmp_path, serve):
    program = [sys.executable, str(Path(__file__).with_name("acp_agent.py"))]
    config = "[people.dana]\n"
    for name, behaviour in [("waits", ["waits"]), ("deletes", ["deletes", "1"])]:
        config += f"[agents.{name}]\nacp = {json.dumps(program + behaviour)}\n"
        document = DOCUMENT.format(level="autonomous").replace("coder", name).replace("team/code", f"team/{name}")
        (tmp_path / f"{name}.process.txt").write_text(document)
    (tmp_path / "aproc.toml").write_text(config)
    server = serve(tmp_path)

    async def main():
        token = server.token("dana")
        async with connect(server, token) as streaming, connect(server, token, streaming=False) as blocking:
            message = types.Message(
                message_id="m", role=types.Role.ROLE_USER, parts=[types.Part(text="start team/waits")]
            )
            async for event in streaming.send_message(types.SendMessageRequest(message=message)):
                update = event.status_update
                if "progress" in update.metadata and "Half of a first" in update.status.message.parts[0].text:
                    [steered] = await say(blocking, "steer: be brief", task_id=update.task_id)
                    assert steered.task.artifacts[0].parts[0].text == "Steered."
            assert update.status.state == State.TASK_STATE_COMPLETED

            [asked] = await say(blocking, "start team/deletes")
            assert asked.task.status.state == State.TASK_STATE_INPUT_REQUIRED
            [permission] = data_of(asked.task.status.message)["waiting"]
            [allowed] = await say(blocking, f"run 2 ask {permission['ask']}: allow")
            assert allowed.task.artifacts[0].parts[0].text == "allow_once"

    asyncio.run(asyncio.wait_for(main(), 120))
