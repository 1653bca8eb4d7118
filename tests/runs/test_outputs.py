import pytest

from tests.support.ansible_version import computed
from tests.support.git import vaulted

LOCAL = "[all]\nweb1\nweb2\nweb3\n[all:vars]\nansible_connection=local\n"


def stats(data, **options):
    keywords = {name: options.pop(name) for name in ("no_log", "loop", "when") if name in options}
    return {"set_stats": {"data": data, **options}, **keywords}


def play(*tasks, **keywords):
    return {"hosts": "all", "gather_facts": False, "tasks": list(tasks), **keywords}


def test_totals_over_batches_and_plays_outlast_a_failure(server):
    plays = [
        play(stats({"deployed": 1, "order": ["{{ inventory_hostname }}"]}), serial=1),
        play(
            stats({"release": "2.0.7"}, aggregate=False),
            stats({"letters": "{{ inventory_hostname | length }}"}, per_host=True),
            {"fail": None},
        ),
    ]

    run = server.run(plays=plays, inventory_text=LOCAL)

    assert run["status"] == "failed"
    for place in (run, run.events("recap")[0], run.events("end")[0]):
        assert place["outputs"] == {
            "deployed": 3,
            "order": ["web1", "web2", "web3"],
            "release": "2.0.7",
        }
        assert place["host_outputs"] == {f"web{n}": {"letters": computed(4)} for n in (1, 2, 3)}
    assert "PLAY RECAP" in run.events("recap")[0]["text"]


def test_secrets_and_whatever_no_log_touched_are_masked(server):
    tasks = [
        stats({"link": {"to": "db://app:{{ token }}@db"}, "added": "open-", "plain": "shown"}),
        stats({"made": "{{ 'made-up' | upper }}", "added": "{{ 'shut' | upper }}"}, no_log=True),
        stats({"mine": "{{ 'own' | upper }}"}, per_host=True, no_log=True),
        stats({"looped": ["{{ item | upper }}"]}, loop=["one", "two"], no_log=True),
        stats({"after": True}),
    ]

    run = server.run(hosts="localhost", tasks=tasks, secret_vars={"token": "t0ken-of-outputs"})

    assert run["outputs"] == {
        "link": {"to": "db://app:********@db"},
        "plain": "shown",
        "after": True,
        **dict.fromkeys(["made", "added", "looped"], "********"),
    }
    assert run["host_outputs"] == {"localhost": {"mine": "********"}}
    for hidden in ("t0ken-of-outputs", "MADE-UP", "SHUT", "sealed_outputs"):
        assert hidden not in str(run.events())


@pytest.mark.slow
def test_what_only_ansible_has_decrypted_is_masked(server):
    run = server.run(
        hosts="localhost",
        tasks=[stats({"whole": "{{ key }}", "inside": ["is {{ key }}"]})],
        vars_text=vaulted("key: from-the-vault-1", "open"),
        credential={"vault_passwords": {"default": "open"}},
    )

    assert run["outputs"] == {"whole": "********", "inside": ["is ********"]}


@pytest.mark.slow
def test_an_output_past_the_limit_is_left_out_whole_and_named(server):
    deep = "{{ ('[' * 60 ~ ']' * 60) | from_json }}"
    data = {"huge": "{{ 'x' * 1100000 }}", "large": "{{ 'y' * 900000 }}", "deep": deep, "n": 1}

    run = server.run(hosts="localhost", tasks=[stats(data)])

    assert run["outputs"] == {"large": "y" * 900_000, "n": 1}
    assert run["outputs_left_out"] == ["deep", "huge"]
    assert "outputs left out: deep, huge." in run.log()


@pytest.mark.slow
def test_a_canceled_run_has_the_outputs_that_were_set_by_then(server):
    tasks = [
        stats({"count": 1}),
        stats({"count": 2}),
        stats({"mine": "a"}, per_host=True),
        stats({"quiet": "SHUT"}, no_log=True),
        {"pause": None},
        stats({"late": 1}),
    ]
    run = server.start(hosts="localhost", tasks=tasks)
    run.wait_for(status="waiting")

    run.post("cancel")

    for place in (run.wait(), run.events("end")[0]):
        assert (place["status"], place["outputs"]) == ("canceled", {"count": 3, "quiet": "*" * 8})
        assert place["host_outputs"] == {"localhost": {"mine": "a"}}
