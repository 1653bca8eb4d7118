"""A short history of one real playbook, for the questions that people ask of it."""

import uuid

from tests.support.machine import free_port
from tests.support.requests import local_hosts

PLAYBOOK = r"""
- hosts: all
  gather_facts: false
  tasks:
    - name: Gather some facts
      setup: {gather_subset: ["!all", "!min", date_time, platform]}
    - name: Write the configuration
      copy:
        dest: "{{ folder }}/{{ inventory_hostname }}.ini"
        content: "release = {{ release }}\n"
    - name: Be noisy
      shell: date; date +%s; mktemp -u; sleep 0.3
      changed_when: false
    - name: Ask the database
      assert:
        that: inventory_hostname not in broken
        fail_msg: "{{ complaint }}"
"""


class Shop:
    """Four runs on two hosts: `good`, `bad`, `mended`, then `check`, which finds drift on `web`.

    `db` fails in `bad`, and the host `gone` cannot be reached in `check`.
    """

    def __init__(self, server, folder):
        self.tag = tag = uuid.uuid4().hex[:8]
        self.web, self.db, self.gone = (f"{name}-{tag}" for name in ("web", "db", "gone"))
        self.playbook = f"shop-{tag}.yml"
        self.complaint = f'Straße {tag}: 数据库连接失败 "a OR b" <b>NEAR(x*)</b> 100%_'
        (server.instance / "projects" / "default" / self.playbook).write_text(PLAYBOOK)
        hosts = local_hosts(self.web, self.db)

        def run(release, broken=(), inventory=hosts, **more):
            variables = {"folder": str(folder), "release": release, "broken": list(broken)}
            variables["complaint"] = self.complaint
            request = {"playbook": self.playbook, "inventory": inventory, "diff": True}
            return server.run(**request, extra_vars=variables, **more)

        self.good = run("1.0")
        self.bad = run("1.0", broken=[self.db])
        self.mended = run("2.0")
        (folder / f"{self.web}.ini").write_text("release = by hand\n")
        closed = {"hostname": self.gone, "ip": "127.0.0.1", "port": free_port()}
        self.check = run("2.0", inventory=[*hosts, closed], check=True)

    @classmethod
    def of(cls, server, tmp_path_factory):
        """The one on this server, so that API tests and browser tests share its runs."""
        if not hasattr(server, "shop"):
            server.shop = cls(server, tmp_path_factory.mktemp("shop"))
        return server.shop
