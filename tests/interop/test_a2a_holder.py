"""Agents built on the official A2A SDK hold phases, over both HTTP bindings, streaming and polled."""

import asyncio
import json
import socket
import subprocess
import threading
import time

import pytest
import uvicorn
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part, TaskState
from conftest import APROC
from starlette.applications import Starlette

DOCUMENT = """PROCESS: sample   id: team/sample   v1
owner: dana   effective: 2026-01-05
trigger: asked
concurrency: runs may overlap
goal: done
phases:
  work - harness: the work   owner: far   automation: autonomous   after: trigger
handoffs: none
bindings:
  roster: us
  systems: none
  data: none
"""
RUN = ["run", "p.process.txt", "--as", "dana"]


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Agent(AgentExecutor):
    """Does what its test's `script` says, and is a workspace whose one phase it holds."""

    def __init__(self, folder):
        self.folder, self.script, self.heard, self.cancelled = folder, None, [], []
        self.release = threading.Event()

    async def execute(self, context, event_queue):
        self.heard.append(context.message)
        if self.script is None:
            return await event_queue.enqueue_event(new_text_message("no task was needed"))
        if context.current_task is None:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        await self.script(TaskUpdater(event_queue, context.task_id, context.context_id), context)

    async def cancel(self, context, event_queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    async def released(self):
        while not self.release.is_set():
            await asyncio.sleep(0.02)

    async def slowly(self, task, _):
        await task.start_work(says(task, "under way"))
        await self.released()
        await task.add_artifact([Part(text="at last")])
        await task.complete()

    def aproc(self, code, *args):
        done = subprocess.run(
            [APROC, *args, "--json"], cwd=self.folder, capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def start(self):
        """A runner in the background, once it has kept the task's id."""
        runner = subprocess.Popen([APROC, *RUN], cwd=self.folder, stdin=subprocess.DEVNULL)
        eventually(lambda: self.heard and '"handle"' in json.dumps(self.aproc(0, "record", "1")))
        return runner

    def events(self, kind):
        return [event for event in self.aproc(0, "record", "1")["events"] if event["event"] == kind]

    def delivery(self):
        (delivered,) = self.events("delivered")
        stored = self.folder / ".aproc/pieces"
        pieces = delivered["content"].get("pieces", [])
        files = {piece["name"]: (stored / piece["digest"].split(":")[1]).read_bytes() for piece in pieces}
        return delivered["content"].get("words"), files


def says(task, text):
    return task.new_agent_message([Part(text=text)])


@pytest.fixture(params=["JSONRPC streaming", "JSONRPC polled", "HTTP+JSON streaming", "HTTP+JSON polled"])
def agent(request, tmp_path):
    binding, manner = request.param.split()
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    card = AgentCard(
        name="far",
        description="holds a phase",
        version="1",
        supported_interfaces=[AgentInterface(url=f"{url}/a2a", protocol_binding=binding, protocol_version="1.0")],
        capabilities=AgentCapabilities(streaming=manner == "streaming"),
        default_input_modes=["text/plain", "application/json", "image/png"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="work", name="work", description="works", tags=["work"])],
    )
    agent = Agent(tmp_path)
    handler = DefaultRequestHandler(agent, InMemoryTaskStore(), card, validate_input_modes=True)
    rpc, rest = create_jsonrpc_routes(handler, "/a2a"), create_rest_routes(handler, path_prefix="/a2a")
    app = Starlette(routes=create_agent_card_routes(card) + (rpc if binding == "JSONRPC" else rest))
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    (tmp_path / "aproc.toml").write_text(f'[people.dana]\n[agents.far]\na2a = "{url}"\n')
    (tmp_path / "p.process.txt").write_text(DOCUMENT)
    yield agent
    agent.release.set()
    server.should_exit = True
    thread.join()


def test_text_data_and_files_go_both_ways(agent):
    async def script(task, context):
        scan = next(part for part in context.message.parts if part.filename == "scan.png")
        await task.start_work(says(task, "reading"))
        await task.add_artifact([Part(text="Hé")], artifact_id="words")
        await task.add_artifact([Part(text="llo")], artifact_id="words", append=True, last_chunk=True)
        await task.add_artifact([new_data_part({"kind": scan.media_type})], name="facts")
        await task.add_artifact([Part(raw=scan.raw[::-1], filename="mirror.png")])
        await task.complete(says(task, "Done"))

    agent.script, image = script, bytes(range(256)) * 8001
    (agent.folder / "scan.png").write_bytes(image)
    (agent.folder / "sums.csv").write_text("1,2\n")
    agent.aproc(0, *RUN, "--attach", "scan.png", "--attach", "sums.csv")
    assert agent.delivery() == ("Héllo", {"facts.json": b'{"kind":"image/png"}', "mirror.png": image[::-1]})
    prompt, data, _ = agent.heard[0].parts
    assert prompt.text.startswith("run 1 phase work: here is work") and "sums.csv holds:\n  > 1,2" in prompt.text
    assert data.data.struct_value["wanted"] == "the work"


def test_a_bare_message_is_a_delivery(agent):
    agent.aproc(0, *RUN)
    assert agent.delivery() == ("no task was needed", {})


def test_answers_continue_the_task_that_asked(agent):
    async def script(task, context):
        if len(agent.heard) == 1:
            await task.add_artifact([Part(text="So far.")])
        if len(agent.heard) < 3:
            return await task.requires_input(says(task, "Which year?"))
        await task.add_artifact([Part(text=f"For {context.get_user_input()}.")])
        await task.complete()

    agent.script = script
    assert agent.aproc(3, *RUN)["waiting"][0]["for"] == "answer"
    agent.aproc(3, "send", "1", "answer: next", "--phase", "work", "--as", "dana")
    agent.aproc(0, "send", "1", "answer: 2031", "--phase", "work", "--as", "dana")
    assert [asked["content"]["words"] for asked in agent.events("questioned")] == ["Which year?"] * 2
    assert agent.delivery() == ("So far.\n\nFor 2031.", {})
    assert len({message.task_id for message in agent.heard}) == 1


@pytest.mark.parametrize(
    ("state", "fault", "doubt"), [("REJECTED", "refused", False), ("FAILED", "crashed", True), (None, "crashed", True)]
)
def test_a_task_that_does_not_complete_is_not_sent_again(agent, state, fault, doubt):
    async def script(task, _):
        await task.add_artifact([Part(text="half")])
        if state is None:
            raise RuntimeError("out of ink")
        await task.update_status(TaskState.Value(f"TASK_STATE_{state}"), says(task, "out of ink"))

    agent.script = script
    agent.aproc(3, *RUN)
    (failure,) = agent.events("unfinished")
    assert (failure["fault"], failure["doubt"], len(agent.heard)) == (fault, doubt, 1), failure
    assert state is None or "out of ink" in failure["cause"]


def test_after_kill_9_the_result_is_read_back_and_the_work_is_done_once(agent):
    agent.script = agent.slowly
    runner = agent.start()
    runner.kill()
    runner.wait()
    threading.Timer(0.5, agent.release.set).start()
    agent.aproc(0, "continue", "1")
    assert agent.delivery() == ("at last", {})
    assert (len(agent.heard), agent.cancelled) == (1, [])


def test_stopping_the_run_cancels_the_task(agent):
    agent.script = agent.slowly
    runner = agent.start()
    agent.aproc(1, "send", "1", "stop", "--as", "dana")
    assert runner.wait(60) == 1
    eventually(lambda: agent.cancelled == [agent.heard[0].task_id])


def test_a_steer_reaches_a_task_that_listens(agent):
    async def script(task, context):
        if len(agent.heard) == 1:
            return await task.start_work()
        await task.add_artifact([Part(text=f"Steered: {context.get_user_input()}")])
        await task.complete()

    agent.script = script
    runner = agent.start()
    steer = [APROC, "send", "1", "steer: be brief", "--phase", "work", "--as", "dana"]
    subprocess.run(steer, cwd=agent.folder, timeout=120, check=False)
    assert runner.wait(60) == 0
    assert agent.delivery() == ("Steered: be brief", {})
    assert len(agent.events("steer-heard")) == 1
