"""A credential's `vars` and `files` reach the run, are masked, and do not outlast it."""

from pathlib import Path

import pytest

from tests.support.buttons import unique
from tests.support.waiting import wait_for

TOKEN, PASSWORD = "kube-t0ken-81f3a9", "db-{{ pa55 }}-77"
KUBECONFIG = f"users:\n- name: ops\n  user:\n    token: {TOKEN}\n"
READ = "lookup('file', lookup('env', 'KUBECONFIG'))"
TASKS = [
    {"shell": 'stat -c %a "$KUBECONFIG"; echo "$KUBECONFIG"'},
    {"debug": {"msg": f"{{{{ ({READ} | from_yaml).users[0].user.token }}}} {{{{ db_password }}}}"}},
    {"debug": {"msg": "{{ db_password | length }}"}},
]


def from_store(text):
    return {
        "lookup": "pipe",
        "terms": [
            f"echo {text.encode().hex()} | python3 -c 'print(bytes.fromhex(input()).decode())'"
        ],
    }


@pytest.mark.parametrize("given", [str, from_store])
def test_they_reach_the_run_masked_and_leave_nothing(server, given):
    name = unique("cluster")
    body = {"vars": {"db_password": given(PASSWORD)}, "files": {"KUBECONFIG": given(KUBECONFIG)}}
    saved = server.save(f"/credentials/{name}", **body)

    run = server.run(hosts="localhost", tasks=TASKS, credential=name, extra_vars={"db_password": 1})

    shell, said, length = (each["result"] for each in run.results())
    mode, path = shell["stdout_lines"]
    assert (mode, said["msg"], int(length["msg"])) == ("600", "******** ********", len(PASSWORD))
    assert "A credential sets db_password itself" in run.log()
    assert TOKEN not in f"{saved}{run}{run.events()}" and "pa55" not in f"{saved}{run.events()}"
    wait_for(lambda: not Path(path).exists(), "the file to go")


def test_one_host_cannot_have_them(server):
    hosts = [{"hostname": "a", "credential": {"vars": {"x": "secret"}}}]

    (message,) = server.refusal(hosts="all", module="ping", inventory=hosts).values()

    assert "hold for a whole run" in message
