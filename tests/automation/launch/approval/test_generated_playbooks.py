"""Whatever the playbook, a dry run's `in_sync` and an apply's silence are true of the files."""

import random

import pytest

from tests.support.team import apply

HOSTS = ("a", "b", "c")
CONDITIONS = (
    *("inventory_hostname != 'a'", "inventory_hostname == 'b'", "not ansible_check_mode"),
    *("for_real", "probe.stdout | default('') == 'yes'", "hostvars.a.probe.rc | default(1) == 0"),
)


def new_task(chance, number):
    owner = chance.choice([None] * 4 + list(HOSTS))
    file = "{{ state }}/" + (owner or "{{ inventory_hostname }}") + f"-{number}"
    task = {"name": f"Task {number}"} | ({"delegate_to": owner} if owner else {})
    if chance.random() < 0.25:
        task, file = task | {"loop": ["", "x"]}, file + "{{ item }}"
    content = chance.choice(["good"] * 5 + ["{{ probe.stdout | default('good') }}"])
    task |= {"copy": {"content": content, "dest": file}}
    extras = {"when": chance.choice(CONDITIONS), "run_once": True, "tags": "extra"}
    task |= {name: value for name, value in extras.items() if chance.random() < 0.3}
    if chance.random() < 0.15:
        failing = {"fail": None, "when": chance.choice(CONDITIONS)}
        return {"block": [failing], "rescue": [task]}
    return task


def new_tasks(chance):
    tasks = [new_task(chance, number) for number in range(3)]
    probe = {"command": "echo yes", "register": "probe", "when": chance.choice(CONDITIONS[:2])}
    if chance.random() < 0.5:
        tasks.insert(0, probe | chance.choice([{}, {"when": "inventory_hostname == 'a'"}]))
    if chance.random() < 0.25:
        tasks.insert(2, {"meta": "end_host", "when": chance.choice(["ansible_check_mode", "true"])})
    return tasks


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(each, marks=pytest.mark.stress) for each in range(1, 16))]
)
def test_no_claim_is_false(new_stage, seed):
    chance, stage = random.Random(seed), new_stage(hosts=HOSTS)
    names = [f"{host}-{number}{end}" for host in HOSTS for number in range(3) for end in ("", "x")]
    for name in names:
        (stage.state / name).write_text("good" if chance.random() < 0.8 else "old")
    play = {"hosts": "all", "gather_facts": False, "tasks": new_tasks(chance)}
    play["vars"] = {"for_real": "{{ not ansible_check_mode }}"}
    fields = {"check": True, "diff": True, "forks": 1} | chance.choice([{}, {"skip_tags": "extra"}])
    dry = stage.lead.run(plays=[play], inventory=stage.name, **fields)
    drift = stage.lead.all_of(f"{dry.path}/drift")
    hotfix = chance.choice([None, chance.choice(names)])
    if hotfix:
        (stage.state / hotfix).write_text("hotfix")
    before = stage.versions()

    real = apply(dry, recheck=False).wait()

    changed = {name for name, text in stage.versions().items() if text != before[name]}
    in_sync = {each["host"] for each in drift if each["state"] == "in_sync"}
    assert not in_sync & {name[0] for name in changed - {hotfix}}, play

    def named_in(diffs):
        return {name for name in names for diff in diffs if f"/{name}\n" in (diff or "")}

    reviewed = named_in([change["diff"] for each in drift for change in each["changes"]])
    told = stage.lead.all_of(f"{real.path}/surprises")
    told = named_in([each[side] for each in told for side in ("diff", "dry_run_diff")])
    as_reviewed = {name for name in changed & reviewed if stage.versions()[name] == "good"}
    assert (changed | reviewed) - (as_reviewed - {hotfix}) <= told, play
