"""A small deployment on hosts that are all this machine, for pages to show."""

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
