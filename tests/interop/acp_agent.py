"""An agent on the official ACP SDK. Its first argument says how it behaves, and it notes what it hears in `heard`."""

import asyncio
import json
import os
import sys
from pathlib import Path

import acp
from acp import schema

JOB = Path(os.environ["APROC_JOB"])
OPTIONS = [
    schema.PermissionOption(option_id=kind, name=kind, kind=kind)
    for kind in ["allow_always", "allow_once", "reject_always", "reject_once"]
]


def note(**what):
    with Path("heard").open("a") as heard:
        heard.write(json.dumps({"pid": os.getpid(), **what}) + "\n")


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        note(cwd=cwd)
        return schema.NewSessionResponse(session_id="one")

    async def cancel(self, session_id, **_):
        note(cancelled=session_id)
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        self.cancelled = asyncio.Event()
        note(prompt=prompt[0].text)
        stopped = await getattr(self, sys.argv[1])(prompt[0].text)
        return schema.PromptResponse(stop_reason=stopped or "end_turn")

    async def say(self, text, chunk=schema.AgentMessageChunk):
        await self.client.session_update("one", chunk(content=schema.TextContentBlock(text=text)))

    async def shouts(self, _work):
        await self.say("A private thought.", schema.AgentThoughtChunk)
        await self.say("I will read the notes.")
        await self.client.session_update("one", schema.ToolCallStart(tool_call_id="t", title="Read the notes"))
        (JOB / "out/loud.txt").write_text((JOB / "in/notes.txt").read_text().upper())
        await self.say("The notes, ")
        await self.say("but louder: é✓")

    async def asks(self, work):
        await self.say("For 2031, then." if "> 2031" in work else "[aproc: question] Which year?")

    async def waits(self, work):
        if "The owner steers you" not in work:
            await self.say("Half of a first try")
            await self.cancelled.wait()
            return "cancelled"
        files = [path.read_text() for path in JOB.rglob("hint.txt")]
        await self.say(" ".join(["Steered.", *files]))

    async def deletes(self, work):
        if "The owner steers you" in work:
            return await self.say("Left alone.")
        call = schema.ToolCallStart(tool_call_id="t", title="Tidy up", raw_input={"command": "rm old.log"})
        await self.client.session_update("one", call)
        edit = schema.FileEditToolCallContent(path="/notes.txt", old_text="was\n", new_text="is\n")
        answers = []
        for _ in range(int(sys.argv[2])):
            asked = schema.ToolCallUpdate(tool_call_id="t", content=[edit])
            outcome = (await self.client.request_permission(session_id="one", tool_call=asked, options=OPTIONS)).outcome
            note(outcome=outcome.outcome)
            if outcome.outcome == "cancelled":
                return "cancelled"
            answers.append(outcome.option_id)
        await self.say(" ".join(answers))


asyncio.run(acp.run_agent(Agent()))
