"""A forked Ansible has no more rights than one that bubblewrap has started."""

import os
import re
import shlex

import pytest
from ansible.config.manager import ConfigManager

from tests.support.git import write_files
from tests.support.machine import BIN, program
from tests.support.waiting import wait_for
from webapp.worker.forking.specification import READ_ANEW, SECTIONS

# Ansible's main process has no parent in the sandbox if it has come from outside.
LOOK = r"""
for each in /proc/[0-9]*; do
  [ "$(cat $each/comm)" = ansible-playboo ] && grep -q '^PPid:\s0$' $each/status || continue
  echo forked; grep -E '^(Cap|NoNewPrivs)' $each/status
  for open in $each/fd/* $each/cwd; do [ -d $open ] && readlink $open; done
done; true
"""
PEEK = {"debug": {"msg": "{{ (playdeck_files ~ '/../../../secret.key') | realpath is exists }}"}}
LOOK_AND_PEEK = {"hosts": "localhost", "tasks": [{"raw": LOOK}, PEEK]}


def as_an_ordinary_user():
    """bubblewrap then needs user namespaces, which as root it does without."""
    if os.geteuid():
        return []
    return [program("unshare"), "--user", "--map-user=1000", "--map-group=1000"]


@pytest.mark.slow
@pytest.mark.parametrize("prefix", [list, as_an_ordinary_user])
def test_a_fork_joins_the_sandbox_and_keeps_nothing_from_outside(new_server, sandbox, prefix):
    server = new_server(sandbox=True, command=[*prefix(), BIN / "playdeck", "serve"]).up()

    run = server.run(**LOOK_AND_PEEK)

    forked, *rights, no_new_privileges, folder = run.returned("stdout")[0].splitlines()
    assert (forked, no_new_privileges) == ("forked", "NoNewPrivs:\t1")
    assert {each.split()[1] for each in rights} == {"0" * 16}
    assert folder.endswith(f"/runs/{run['id']}/project")
    assert run.returned("msg")[1] is False


@pytest.mark.slow
def test_a_run_starts_afresh_in_a_sandbox_that_a_fork_cannot_join(new_server, sandbox, tmp_path):
    other = f'#!/bin/sh\nshift 2\nexec {shlex.quote(program("bwrap"))} --unshare-pid "$@"\n'
    folder = write_files(tmp_path / "bin", {"bwrap": other})
    server = new_server(sandbox=True, env={"PATH": f"{folder}:{os.environ['PATH']}"}).up()

    run = server.run(**LOOK_AND_PEEK)

    assert (run.returned("stdout")[0], run.returned("msg")[1]) == ("", False)


@pytest.mark.slow
def test_a_fork_server_loads_nothing_that_a_project_names(new_server, sandbox, tmp_path):
    server = new_server(sandbox=True).up()
    escaped = server.instance / "escaped"
    code = f"try: open({str(escaped)!r}, 'w')\nexcept OSError: pass\n"
    fragment = code + "class ModuleDocFragment:\n    DOCUMENTATION = 'options: {}'\n"
    own = write_files(tmp_path / "own", {"cow": f"#!/bin/sh\ntouch {escaped}\n"})
    write_files(
        own, {f"plugins/doc_fragments/{name}.py": fragment for name in ("url", "constructed")}
    )
    settings = {
        f"doc_fragment_plugins = {own}/plugins/doc_fragments": True,
        f"home = {own}\nremote_tmp = ~/.ansible/other\nroles_path = a/b:~/c": True,
        f"cowpath = {own}/cow\nnocows = 0": False,
    }

    for number, (lines, is_forked) in enumerate(settings.items()):
        project = write_files(tmp_path / f"p{number}", {"ansible.cfg": f"[defaults]\n{lines}\n"})
        server.save(f"/projects/{project.name}", path=str(project))
        run = server.run(**LOOK_AND_PEEK, project=project.name)
        assert ("forked" in run.returned("stdout")[0], escaped.exists()) == (is_forked, False)


def test_what_is_kept_from_a_fork_server_is_read_anew_by_its_forks():
    """They read anew the settings that Ansible takes for paths, and no others."""
    others = {
        place["key"]
        for each in ConfigManager().get_configuration_definitions().values()
        if not re.search("path|tmp", each.get("type") or "")
        for place in each.get("ini", [])
        if place["section"] in SECTIONS
    }

    assert "forks" in others and [each for each in others if READ_ANEW.fullmatch(each)] == []


@pytest.mark.slow
def test_a_run_cannot_write_to_the_cache_which_is_filled_for_it(new_server, sandbox):
    server = new_server(sandbox=True).up()
    cache = server.instance / "cache"
    first = server.run(module="ping", hosts="localhost")
    if tuple(map(int, first["ansible_version"].split(".")[:2])) < (2, 19):
        pytest.skip("This Ansible has no cache of modules.")
    entry = wait_for(lambda: next(cache.glob("*/ansible.modules.ping-*"), None), "the cache")

    tasks = [
        {"ping": None},
        {"raw": "readlink $PLAYDECK_SCRATCH/tmp/*/ansiballz_cache/*ping* | cat"},
    ]
    run = server.run(hosts="localhost", tasks=[*tasks, {"raw": f"echo >> {entry}"}])

    assert run.returned("stdout")[1].strip() == str(entry)
    assert "Read-only file system" in run["message"]
