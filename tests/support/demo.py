"""A small deployment on hosts that are all this machine, for pages to show."""

import json

from tests.support.git import Repository
from tests.support.requests import local_hosts

INVENTORY = {
    "web": {"hosts": local_hosts("web1", "web2", "web3", "web4")},
    "db": {"hosts": local_hosts("db1")},
}


def deployment(folder):
    """A run request with every kind of result. It writes only in `folder`, and fails on web3."""
    config = f"{folder}/{{{{ inventory_hostname }}}}.conf"
    for host in ("web1", "web2", "web3", "web4", "db1"):
        release = "1.4.2" if host == "db1" else "1.4.1"
        (folder / f"{host}.conf").write_text(f"workers = 4\nrelease = {release}\n")
    is_healthy = (
        "test {{ inventory_hostname }} != web3 || "
        "{ echo 'GET /health: 503 Service Unavailable' >&2; exit 22; }"
    )
    on_web = {"when": "'web' in group_names"}
    tasks = [
        {"name": "Check the release", "assert": {"that": "release is version('1.4', '>=')"}},
        {"name": "Pause the backups", "debug": {"msg": "Paused"}, "when": "'db' in group_names"},
        {
            "name": "Write the configuration",
            "lineinfile": {"path": config, "regexp": "^release", "line": "release = {{ release }}"},
        },
        {"name": "List the services", "debug": {"var": "item"}, "loop": ["app", "worker"]} | on_web,
        {"name": "Check the health", "shell": is_healthy, "changed_when": False} | on_web,
        {"name": "Announce the release", "debug": {"msg": "Now on {{ release }}"}},
    ]
    return {
        "name": "Deploy release 1.4.2",
        "plays": [{"name": "Deploy", "hosts": "all", "gather_facts": False, "tasks": tasks}],
        "inventory": INVENTORY,
        "extra_vars": {"release": "1.4.2"},
        "diff": True,
    }


def save_release(server, folder):
    """The pipeline `release`, which ana launches and ben approves. Returns its repository."""
    # A file of the checkout, so that its diff names no folder.
    write = {"path": "{{ inventory_hostname }}.conf", "regexp": "^release"}
    write["line"] = "release = {{ release }}"
    playbooks = {
        "build": [{"set_stats": {"data": {"release": "1.4.2"}, "aggregate": False}}],
        "rollout": [
            {"name": "Write the configuration", "lineinfile": write},
            {"name": "Restart the shop", "command": "true"},
        ],
        "rollback": [{"debug": {"msg": "Taking {{ release }} back"}}],
    }
    hosts = {"staging": ["test1"], "production": ["web1", "web2", "web3"]}
    files = {f"{h}.conf": "workers = 4\nrelease = 1.4.1\n" for each in hosts.values() for h in each}
    for name, tasks in playbooks.items():
        play = {"hosts": "localhost" if name == "build" else "all", "gather_facts": False}
        files[f"{name}.yml"] = json.dumps([play | {"tasks": tasks}])
    repository = Repository(folder / "shop", files)
    server.save("/projects/shop", git_url=repository.url)

    server.save("/users/ana", role="operator")
    server.save("/users/ben", role="viewer")
    members = {"ana": "operator", "ben": "viewer"}
    for name, names in hosts.items():
        server.save(f"/environments/{name}", members=members)
        server.save(f"/inventories/shop-{name}", inventory=local_hosts(*names), environment=name)
    placed = {"ask": ["inventory"], "inventories": [f"shop-{name}" for name in hosts]}
    placed["survey"] = [{"name": "release", "required": True}]
    for name in playbooks:
        run = {"project": "shop", "playbook": f"{name}.yml"}
        server.save(f"/templates/{name}", run=run, **({} if name == "build" else placed))
    # An earlier deploy, from which the approver's commits are counted.
    server.run(template="rollout", inventory="shop-production", extra_vars={"release": "1.4.1"})
    server.save("/environments/production", members=members, approvers=["ben"], dry_run_first=True)

    steps = [
        {"name": "build", "template": "build"},
        *({"name": name, "template": "rollout", "inventory": f"shop-{name}"} for name in hosts),
        {"name": "undo", "template": "rollback", "inventory": "shop-production", "when": "failure"},
    ]
    server.save("/templates/release", steps=steps)
    return repository
