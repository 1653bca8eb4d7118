"""An environment with its people, and hosts whose state is a folder."""

import sys

from tests.support.buttons import unique
from tests.support.client import Run, expect
from tests.support.users import new_user

WRITE_VERSION = [
    {
        "name": "Write the version",
        "copy": {"content": "{{ version }}\n", "dest": "{{ state }}/{{ inventory_hostname }}"},
    }
]


class Stage:
    """`dev` is an operator here, `lead` an editor and `boss` a viewer. All view elsewhere."""

    def __init__(self, server, folder, name=None, approval=False, hosts=("web1", "web2"), **rules):
        self.server, self.name, self.hosts = server, name or unique("stage"), hosts
        self.state = folder / self.name
        self.state.mkdir()
        self.dev, self.lead, self.boss = (new_user(server, "viewer") for _ in range(3))
        self.rules = {
            "members": {self.dev.name: "operator", self.lead.name: "editor"},
            "approvers": [self.boss.name] if approval else [],
        }
        self.change(**rules)
        self.save_inventory()

    @property
    def variables(self):
        return {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "state": str(self.state),
        }

    def change(self, **rules):
        self.rules |= rules
        self.server.save(f"/environments/{self.name}", **self.rules)

    def save_inventory(self, **more):
        hosts = {"all": {"hosts": dict.fromkeys(self.hosts), "vars": self.variables | more}}
        self.server.save(f"/inventories/{self.name}", inventory=hosts, environment=self.name)

    def save_template(self, run=None, **fields):
        """Under the stage's name. It asks for `version`, and writes that to each host."""
        run = run or {"tasks": WRITE_VERSION, "hosts": "all", "inventory": self.name}
        fields = {"survey": [{"name": "version", "default": "1"}], "ask": ["check"]} | fields
        return self.server.save(f"/templates/{self.name}", run=run, **fields)["name"]

    def deploy(self, version="1", **fields):
        return self.dev.start(template=self.name, extra_vars={"version": version}, **fields)

    def versions(self):
        return {each.name: each.read_text().strip() for each in self.state.iterdir()}

    def approve(self, run, **body):
        return self.boss.post(f"{run.path}/approve", json=body)


def apply(dry_run, **body):
    return Run(dry_run.client, expect(dry_run.post("apply", **body), 202))


def conflict(response):
    return expect(response, 409)["detail"]


def waiting_apply(dry):
    dry.wait().wait_for(apply_pending=False)
    assert dry["applied_in"], dry
    return Run(dry.client, {"id": dry["applied_in"]}).refresh()
