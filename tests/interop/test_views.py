"""`aproc graph`, read by the real Graphviz and by Mermaid's own parser.

Needs `dot` and `node`, and `npm install --prefix target/ci-tools mermaid@11 jsdom@24`.
"""

import json
import os
import re
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import APROC, PROJECT

NODE_TOOLS = os.environ.get("NODE_TOOLS", PROJECT / "target/ci-tools")
SVG = "{http://www.w3.org/2000/svg}"
ODD_WORDS = [
    "end",
    "say \"hi\" & 'bye'",
    "<b>a</b> <img src=x> &amp;",
    r"c:\new \N \G \l \" \\",
    "%% not a comment",
    "%%{init: {}}%%",
    "`a` **b** _c_ $$d$$",
    "1. a | b ; #35; (c)",
    "go direction LR now",
    "style a:#fff; fa:fa-car",
    "😀 日本語 ﬂ°°35¶ß",
]
READ_MERMAID = """
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";
const { window } = new JSDOM("");
Object.assign(globalThis, { window, document: window.document });
const { default: mermaid } = await import("mermaid");
const charts = [];
for (const text of JSON.parse(readFileSync(0, "utf8"))) {
  await mermaid.parse(text);
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
  const nodes = Object.fromEntries([...db.getVertices()].map(([id, node]) => [id, [node.type, node.text]]));
  charts.push({ direction: db.getDirection(), nodes, edges: db.getEdges().map((edge) => [edge.start, edge.end, edge.text]) });
}
console.log(JSON.stringify(charts));
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def draw(folder, words, form, sentence="work"):
    (folder / "odd.process.txt").write_text(
        f"""PROCESS: {words}   id: team/odd   v1
owner: <who>   effective: <date>
trigger: {words}
goal: done
phases:
  end - human: {sentence} {words}
        owner: dana   after: trigger   automation: never
  graph - system: work   owner: dana   after: end   automation: autonomous
handoffs:
  end -> graph: {words}
""",
        encoding="utf-8",
    )
    return run(APROC, "graph", "odd.process.txt", "--format", form, cwd=folder)


def graphviz(source):
    return ElementTree.fromstring(run("dot", "-Tsvg", input=source))


def mermaid(sources):
    return json.loads(run("node", "--input-type=module", "-e", READ_MERMAID, input=json.dumps(sources), cwd=NODE_TOOLS))


def shown(label):
    """The lines of a label from Mermaid's parser, which keeps each entity behind a placeholder until it draws."""
    lines = re.sub("</?b>", "", label).replace("<br/>", "<br>").split("<br>")
    lines = [re.sub(r"ﬂ°°(\d+)¶ß", lambda entity: chr(int(entity[1])), line) for line in lines]
    # It acts on these when it draws, after it has put the entities back.
    assert not any(mark in line for line in lines for mark in ["\\n", "$$", ":fa-", "ﬂ°", "¶ß"])
    return [line.replace("\u200b", "") for line in lines]


@pytest.mark.parametrize("words", ODD_WORDS)
def test_graphviz_shows_words_as_written(tmp_path, words):
    picture = graphviz(draw(tmp_path, words, "dot"))
    # The heading, the trigger and the handoff.
    assert " ".join(text.text for text in picture.iter(f"{SVG}text")).count(words) >= 3
    tooltips = [link.get("{http://www.w3.org/1999/xlink}title") for link in picture.iter(f"{SVG}a")]
    assert f"trigger: {words}" in tooltips


def test_graphviz_reads_a_very_long_sentence(tmp_path):
    picture = graphviz(draw(tmp_path, "odd", "dot", sentence='a \\ "long" sentence ' * 3000))
    assert ElementTree.tostring(picture, encoding="unicode").count("sentence") == 3000


def test_mermaid_reads_words_as_written(tmp_path):
    for words, chart in zip(ODD_WORDS, mermaid([draw(tmp_path, words, "mermaid") for words in ODD_WORDS]), strict=True):
        assert chart["direction"] == "TB"
        assert shown(chart["nodes"]["n2"][1]) == ["TRIGGER", words]
        assert chart["nodes"]["n0"][0] == "hexagon"
        assert [edge[:2] for edge in chart["edges"]] == [["n2", "n0"], ["n0", "n1"], ["n1", "n3"]]
        assert " ".join(shown(chart["edges"][1][2])) == words


def test_the_three_formats_hold_the_same_picture(tmp_path):
    libraries = [PROJECT / "corpus/valid", PROJECT / "corpus/examples", PROJECT.parent / "shared/real-documents"]
    for form in ["svg", "dot", "mermaid"]:
        run(APROC, "graph", *libraries, "--format", form, "-o", tmp_path)
    paths = sorted(tmp_path.rglob("*.svg"))
    assert len(paths) > 25
    charts = mermaid([path.with_suffix(".mmd").read_text(encoding="utf-8") for path in paths])
    for path, chart in zip(paths, charts, strict=True):
        ours = [group.get("class", "").split()[0] for group in ElementTree.parse(path).iter(f"{SVG}g")]
        laid_out = graphviz(path.with_suffix(".dot").read_text(encoding="utf-8"))
        theirs = [group.get("class") for group in laid_out.iter(f"{SVG}g")]
        # The legend is a node of its own in the other two.
        assert ours.count("node") + 1 == theirs.count("node") == len(chart["nodes"]), path
        assert ours.count("arrow") == theirs.count("edge") == len(chart["edges"]), path
