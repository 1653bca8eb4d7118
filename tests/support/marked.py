"""Two environments, each with a word of its own in all that it has."""

import re

from tests.support.buttons import HOOK_SECRET, deliver, push_payload
from tests.support.client import expect
from tests.support.pipelines import run_of
from tests.support.team import Stage
from tests.support.waiting import wait_for

SHARED = "shared"
"""The name of a template, a project, a credential and a host that both use."""
SPANNING = "spanning"
"""The name of a pipeline with a step in each."""

FAR = "2999-01-01T00:00:00Z"
PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - name: Gather
      setup: {gather_subset: "!all,!min,local", fact_path: "{{ state }}"}
      when: not ansible_check_mode
    - name: "Write {{ word }}-task"
      copy: {content: "{{ word }}-diff", dest: "{{ state }}/{{ inventory_hostname }}"}
      when: ansible_check_mode
    - set_stats: {data: {said: "{{ word }}-stat"}}
      run_once: true
    - copy: {content: "{{ word }}-content", dest: "{{ playdeck_files }}/{{ word }}-file"}
      run_once: true
      when: not ansible_check_mode
      changed_when: false
      no_log: true
    - name: Check
      fail: {msg: "{{ word }}-output"}
      when: not ansible_check_mode and inventory_hostname == failing
"""


class Marked(Stage):
    """It has a thing of each kind under its own name, and its runs' ids begin with `digits`."""

    def __init__(self, server, folder, name, digits, receiver):
        super().__init__(server, folder, name, hosts=(SHARED, f"{name}-host"))
        self.digits, self.near_miss, self.receiver = digits, name[:-1], receiver
        self.markers = re.compile(rf"[\w-]*{name}[\w-]*|\b{digits}\d\d\b", re.IGNORECASE)
        (self.state / "site.fact").write_text(f'"{name}-fact"')
        self.save_inventory(word=name, failing=f"{name}-host")
        git = {"username": f"{name}-login", "password": "a long password"}
        server.save(f"/credentials/{name}", environment=name, **git)
        server.save(f"/projects/{name}", git_url=f"{receiver.url}/{name}.git", credential=name)
        run = {"project": SHARED, "playbook": "site.yml", "inventory": name, "credential": SHARED}
        self.save_template(run, webhook={"secret": HOOK_SECRET, "branches": [f"{name}-*"]})
        server.save(f"/schedules/{name}", template=name, cron="0 0 1 1 *")
        server.save(f"/notifications/{name}", url=receiver.url, on=["failed"], environment=name)

    def make_runs(self):
        """One that failed, a dry run, and one from a push that waits for approval."""
        server, name = self.server, self.name
        number_runs_from(server, self.digits * 100)
        server.save(f"/schedules/{name}-too", template=SHARED, inventory=name, cron="0 0 1 1 *")
        self.failed = self.dev.start(template=SHARED, inventory=name)
        self.dry = self.dev.start(template=SHARED, inventory=name, check=True, diff=True)
        self.failed.wait(), self.dry.wait()  # A queued run could not start under approvers.
        self.change(approvers=[self.boss.name])
        pushed = deliver(server, name, push_payload("", "a" * 40, f"refs/heads/{name}-branch"))
        assert pushed.status_code == 202, pushed.text
        self.waiting_id = pushed.json()["run_id"]

    def wait(self):
        assert (self.failed.wait()["status"], self.dry.wait()["status"]) == ("failed", "successful")
        sent = f"/notifications/{self.name}/deliveries"
        wait_for(lambda: self.server.all_of(sent), "the notification")

    @property
    def run_ids(self):
        return [self.failed["id"], self.dry["id"], self.waiting_id, self.step_id]


def number_runs_from(server, last):
    server.sql("DELETE FROM sqlite_sequence WHERE name = 'runs'")
    server.sql("INSERT INTO sqlite_sequence VALUES ('runs', ?)", last)


def _run_a_pipeline(server, both):
    """Each step fails, with its environment's word in its name, answer, output, log and cause."""
    tasks = [
        {"set_stats": {"data": {"{{ word }}-key": "{{ note }}"}}},
        {"fail": {"msg": "{{ note }}"}},
    ]
    server.save(
        "/templates/noting",
        run={"hosts": SHARED, "tasks": tasks},
        survey=[{"name": "note"}],
        ask=["inventory"],
        inventories=[each.name for each in both],
    )
    steps = [
        {"name": f"{name}-step", "template": "noting", "inventory": name, "when": "always"}
        | {"extra_vars": {"note": f"{name}-note"}}
        for name in (each.name for each in both)
    ]
    server.save(f"/templates/{SPANNING}", steps=steps)
    pipeline = server.start(template=SPANNING)
    for each in both:
        run = run_of(pipeline, f"{each.name}-step", "waiting")
        each.pipeline_id, each.step_id = pipeline["id"], run["id"]
        each.markers = re.compile(rf"{each.markers.pattern}|\b{run['id']}\b", re.IGNORECASE)
        expect(each.approve(run), 202)
    assert pipeline.wait().outcome == ("failed", "step_failed")


def production_and_staging(server, folder, receiver):
    (folder / "project").mkdir()
    (folder / "project" / "site.yml").write_text(PLAYBOOK)
    server.save(f"/projects/{SHARED}", path=str(folder / "project"))
    server.save(f"/credentials/{SHARED}", username="deploy")
    both = [
        Marked(server, folder, "zebra", 7171717, receiver),
        Marked(server, folder, "quokka", 8282828, receiver),
    ]
    names = [each.name for each in both]
    server.save(
        f"/templates/{SHARED}",
        run={"project": SHARED, "playbook": "site.yml", "inventory": names[0]},
        ask=["inventory", "check", "diff"],
        inventories=names,
    )
    server.save(f"/notifications/{SHARED}", url=receiver.url, on=["failed"], templates=names)
    for each in both:
        each.make_runs()
    for each in both:
        each.wait()
    number_runs_from(server, 9 * 10**8)
    _run_a_pipeline(server, both)
    return both
