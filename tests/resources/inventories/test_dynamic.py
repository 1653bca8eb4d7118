"""Inventory plugins and scripts."""

import pytest

from tests.support.git import Repository, write_files

CLOUD = """
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable
DOCUMENTATION = '''
name: cloud
extends_documentation_fragment: [inventory_cache]
options: {plugin: {required: true}, calls: {required: true}}
'''
class InventoryModule(BaseInventoryPlugin, Cacheable):
    NAME = "cloud"
    def parse(self, inventory, loader, path, cache=True):
        super().parse(inventory, loader, path)
        self._read_config_data(path)
        key = self.get_cache_key(path)
        try:
            hosts = self._cache[key] if cache else None
        except KeyError:
            hosts = None
        if hosts is None:
            with open(self.get_option("calls"), "a") as calls:
                calls.write("x")
            hosts = self._cache[key] = ["web1"]
        for host in hosts:
            inventory.add_host(host)
"""
REQUEST = {"module": "debug", "hosts": "all"}


def test_a_plugins_cache_lasts_until_it_is_flushed_or_the_account_differs(
    server, save_project, tmp_path
):
    calls = tmp_path / "calls"
    config = "plugin: cloud\ncache: true\ncache_plugin: jsonfile\ncache_connection: .cache\n"
    files = {"inventory_plugins/cloud.py": CLOUD, "cloud.yml": f"{config}calls: {calls}\n"}
    project = save_project(git_url=Repository(tmp_path / "r", files).url)

    def calls_after(**more):
        run = server.run(project=project, inventory_paths="cloud.yml", **REQUEST, **more)
        assert list(run["recap"]) == ["web1"], run.log()
        return len(calls.read_text())

    assert [calls_after(), calls_after(), calls_after(flush_cache=True)] == [1, 1, 2]
    assert calls_after(credential={"env": {"ACCOUNT": "another"}}) == 3


@pytest.mark.parametrize(
    ("script", "mode", "cause"),
    [
        ("#!/bin/sh\necho 'The login has expired' >&2\nexit 3\n", 0o755, "The login has expired"),
        ("#!/bin/sh\necho not json\n", 0o755, "Expecting value"),
        ("#!/bin/sh\necho '{}' | cat\n", 0o644, "chmod +x"),
        ("#!/bin/sh\r\necho '{}' | cat\r\n", 0o755, "Windows line ends"),
    ],
)
def test_a_scripts_own_error_is_the_cause(server, save_project, tmp_path, script, mode, cause):
    (write_files(tmp_path, {"cloud.sh": script}) / "cloud.sh").chmod(mode)

    run = server.run(
        project=save_project(path=str(tmp_path)), inventory_paths="cloud.sh", **REQUEST
    )

    assert run.outcome == ("error", "bad_inventory")
    assert cause in run["message"] and "key=value" not in run["message"]
