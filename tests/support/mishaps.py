"""Real runs whose results are easy to misread. Each story is run when a test first asks for it."""

import uuid
from functools import cached_property
from types import SimpleNamespace

from tests.support.machine import free_port
from tests.support.requests import local_hosts

_AUDIT = """
- hosts: all
  gather_facts: false
  tasks:
    - {name: Knock, ping: , ignore_unreachable: true, when: role == 'gone'}
    - {name: Read, slurp: {src: /no/such/file}, ignore_errors: true, when: role == 'ignored'}
    - when: role == 'rescued'
      block: [{name: Try, fail: }]
      rescue: [{name: Recover, debug: }]
    - {name: Script, shell: "true", when: "role in ['shell', 'partly']"}
    - {name: Scripts, shell: "true", loop: [1, 2], when: role == 'loop'}
    - {name: Talk, debug: , when: role == 'shell'}
    - {name: Folder, file: {path: /, state: directory}, when: "role in ['clean', 'partly']"}
    - {name: New folder, file: {path: /no/such, state: directory}, when: role == 'stale'}
    - {name: Forced, raw: "true", check_mode: false, when: role == 'forced'}
"""
_ROLES = ("clean", "forced", "ignored", "loop", "partly", "rescued", "shell", "stale")


class Mishaps:
    def __init__(self, server):
        self.server = server
        self.tag = uuid.uuid4().hex[:8]

    @classmethod
    def of(cls, server):
        """The one on this server, so that API tests and browser tests share its runs."""
        if not hasattr(server, "mishaps"):
            server.mishaps = cls(server)
        return server.mishaps

    def host(self, role):
        """A name as long as real ones are."""
        return f"{role}.{self.tag}.frankfurt-2.production.internal.example-company.com"

    def hosts(self, *roles):
        return [each for role in roles for each in local_hosts(self.host(role), role=role)]

    def closed(self, role):
        return {"hostname": self.host(role), "ip": "127.0.0.1", "port": free_port(), "role": role}

    def run(self, tasks, inventory, **more):
        return self.server.run(hosts="all", tasks=tasks, inventory=inventory, **more)

    @cached_property
    def audit(self):
        """A dry run, with a host for each way in which it may or may not learn something."""
        playbook = f"audit-{self.tag}.yml"
        (self.server.instance / "projects" / "default" / playbook).write_text(_AUDIT)
        inventory = [*self.hosts(*_ROLES), self.closed("gone")]
        return self.server.run(playbook=playbook, inventory=inventory, check=True)

    @cached_property
    def broken(self):
        """The run that broke the host `broken`. Those after it prove nothing about that."""
        inventory = self.hosts("broken")
        noisy = {"name": "Start", "shell": "seq 3000; echo the port is taken >&2; exit 1"}
        failed = self.run([noisy], inventory)
        self.run([{"ping": None}], inventory, check=True)
        self.run([{"debug": None}, {"ping": None, "check_mode": True}], inventory)
        self.run([{"ping": None, "ignore_unreachable": True}], [self.closed("broken")])
        return failed

    @cached_property
    def nightly(self):
        """A full good run, one limited to `calm`, then one in which two hosts fail, twice over."""
        migrate = {"name": "Migrate", "raw": "test {{ role }} != {{ bad }}-rescued"}
        tasks = [
            {"name": "Expiry", "debug": {"msg": "notAfter={{ expiry }}"}},
            {"name": "Guard", "fail": None, "when": "role == bad ~ '-guarded'"},
            {"block": [migrate], "rescue": [{"name": "Give up", "raw": "false"}]},
        ]
        inventory, name = self.hosts("calm", "x-guarded", "x-rescued"), f"nightly-{self.tag}"

        def run(bad="none", expiry="Jan 15 12:00:00 2030", **more):
            variables = {"bad": bad, "expiry": expiry}
            return self.run(tasks, inventory, name=name, extra_vars=variables, **more)

        first_bad, good, limited = run("x"), run(), run(limit=self.host("calm"))
        bad = run("x", expiry="Mar  3 12:00:00 2021")
        return SimpleNamespace(name=name, first_bad=first_bad, good=good, limited=limited, bad=bad)

    @cached_property
    def search(self):
        """Every host's command holds the word, and only `printer` prints it, deep in its output."""
        word = f"deadlock{self.tag}"
        command = f"seq 9000; if [ {{{{ role }}}} = printer ]; then echo {word}; fi; seq 9000"
        run = self.run(
            [{"name": "Query", "shell": command}], self.hosts("mute", "printer"), forks=1
        )
        return SimpleNamespace(run=run, word=word)

    @cached_property
    def fleet(self):
        """`one` and `two` have all their facts and then a filtered gathering. `bare` has none."""
        gathering = self.hosts("fleet-one", "fleet-two")
        whole = self.run([{"setup": {"gather_subset": ["!all"]}}], gathering)
        only = {"setup": {"gather_subset": ["!all"], "filter": "ansible_hostname"}}
        tasks = [only | {"when": "role != 'fleet-bare'"}]
        filtered = self.run(tasks, [*gathering, *self.hosts("fleet-bare")])
        return SimpleNamespace(whole=whole, filtered=filtered)
