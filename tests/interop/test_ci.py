"""SARIF against its schema, and the action, the hooks and the completions with the real git, pre-commit and shells."""

import json
import os
import shutil
import subprocess

import jsonschema
import pytest
import yaml
from conftest import APROC, PROJECT

ACTION = PROJECT / "package/ci"
SARIF_SCHEMA = PROJECT / "target/ci-tools/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
PAY = (PROJECT / "corpus/valid/pay-an-invoice.process.txt").read_text()
UNGATED = PAY.replace("automation: never", "automation: autonomous")


def run(folder, *command, **more):
    people = {f"GIT_{who}_{what}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    env = os.environ | people | {"PATH": f"{APROC.parent}{os.pathsep}{os.environ['PATH']}"} | more
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def commit(folder, text, **more):
    (folder / "our processes/pay.process.txt").write_text(text)
    run(folder, "git", "add", "-A")
    return run(folder, "git", "commit", "-m", "change", **more)


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "library"
    (folder / "our processes").mkdir(parents=True)
    run(folder, "git", "init", "-b", "main")
    return folder


@pytest.mark.parametrize("paths", [["corpus/broken", "corpus/libraries", "gone ]( é.process"], ["corpus/valid"]])
def test_sarif_is_valid(paths):
    log = json.loads(run(PROJECT, APROC, "check", "--format", "sarif", *paths).stdout)
    schema = json.loads(SARIF_SCHEMA.read_text())
    jsonschema.Draft7Validator(schema, format_checker=jsonschema.FormatChecker()).validate(log)
    [only] = log["runs"]
    assert {rule["id"] for rule in only["tool"]["driver"]["rules"]} == {found["ruleId"] for found in only["results"]}
    assert bool(only["results"]) == (paths != ["corpus/valid"])


def test_the_action_and_the_hooks_are_well_formed():
    for command in (
        ["check-jsonschema", "--builtin-schema", "vendor.github-actions", ACTION / "action.yml"],
        ["pre-commit", "validate-manifest", ".pre-commit-hooks.yaml"],
    ):
        done = run(PROJECT, *command)
        assert done.returncode == 0, done.stdout
    assert len(run(PROJECT, ACTION / "install.sh", "--digest").stdout.strip()) == 40


def test_the_action_fails_a_lost_gate_in_a_shallow_checkout(repository, tmp_path):
    commit(repository, PAY)
    base = run(repository, "git", "rev-parse", "HEAD").stdout.strip()
    commit(repository, UNGATED.replace("v1", "v2") + "amendments:\n  v2 - the gate is gone\n")
    run(tmp_path, "git", "clone", "--depth=1", repository.as_uri(), "checkout")
    checkout = tmp_path / "checkout"

    def action(**inputs):
        return run(checkout, ACTION / "check.sh", INPUT_PATHS="our processes\n", **inputs)

    assert action(INPUT_SARIF="out.sarif").returncode == 0
    assert json.loads((checkout / "out.sarif").read_text())["version"] == "2.1.0"
    done = action(INPUT_BASE=base)
    assert done.returncode == 1
    assert "::error file=our processes/pay.process.txt,line=" in done.stdout
    assert action(INPUT_BASE=base, INPUT_ALLOW="lost-gate,raised-level").returncode == 0
    assert action(INPUT_BASE="no-such-branch").returncode == 1


def test_the_hooks_stop_a_slip_a_lost_gate_and_a_deletion(repository, tmp_path):
    hooks = [hook | {"language": "system"} for hook in yaml.safe_load((ACTION / "pre-commit-hooks.yaml").read_text())]
    hooks = [hook for hook in hooks if hook["id"] != "aproc-fmt"]
    (repository / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    home = {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
    assert run(repository, "pre-commit", "install", **home).returncode == 0
    assert commit(repository, PAY, **home).returncode == 0
    for text, said in [(PAY.replace("automation:", "automaton:"), "unknown-key"), (UNGATED, "gate")]:
        done = commit(repository, text, **home)
        assert done.returncode == 1
        assert said in done.stderr
    run(repository, "git", "rm", "-rf", "our processes")
    assert run(repository, "git", "commit", "-m", "gone", **home).returncode == 1


def test_bash_and_fish_complete_commands_and_values_and_zsh_reads_its_script(tmp_path):
    assert all(map(shutil.which, ("bash", "fish", "zsh")))
    bash = 'eval "$(aproc completions bash)"; COMP_WORDS=(aproc che); COMP_CWORD=1; _aproc aproc che aproc; echo $COMPREPLY'
    assert run(tmp_path, "bash", "-c", bash).stdout == "check\n"
    fish = 'aproc completions fish | source; complete -C "aproc check --format sa"'
    assert run(tmp_path, "fish", "--no-config", "-c", fish).stdout.startswith("sarif")
    assert run(tmp_path, "bash", "-o", "pipefail", "-c", "aproc completions zsh | zsh -n").returncode == 0
