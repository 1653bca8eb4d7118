import secrets

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import wait_for


@pytest.mark.slow
def test_retention_deletes_by_age_and_count_and_gives_the_space_back(new_server):
    server = new_server().up()
    noise = {"msg": secrets.token_hex(500_000)}
    runs = [server.start(module="debug", args=noise, hosts="localhost") for _ in range(2)]
    runs += [server.start(module="debug", hosts="localhost") for _ in range(2)]
    for run in runs:
        run.wait()
    server.down()
    old = "UPDATE runs SET created_at = '2020-01-01', finished_at = '2020-01-01' WHERE id = ?"
    server.sql(old, runs[1]["id"])
    database = server.instance / "playdeck.db"
    size = database.stat().st_size

    server.configure(retention_days=30, retention_runs=3)
    server.up()

    wait_for(lambda: [run["id"] for run in server.all_of("/runs")] == [4, 3], "two runs to go")
    wait_for(lambda: database.stat().st_size < size / 3, "the file to shrink")


def test_metrics_count_runs_and_the_log_names_them(server):
    run = server.run(module="fail", hosts="localhost")

    families = text_string_to_metric_families(server.get(f"{server.url}/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}

    # Other tests' runs may still be starting and ending on this server.
    assert 1 <= values["playdeck_runs", "failed"] <= len(server.all_of("/runs", status="failed"))
    assert values["playdeck_runs_accepted_total",] >= run["id"]
    assert values["playdeck_engine_up",] == 1
    assert f"run={run['id']} ended: failed hosts_failed" in server.log_text()


@pytest.mark.slow
def test_the_doctor_warns_of_an_environment_without_the_sandbox(new_server):
    server = new_server(sandbox=False).up()
    server.save("/environments/prod")

    found = server.cli("doctor")

    assert found.returncode == 0
    assert "lets any editor read the server's key" in found.stdout


@pytest.mark.slow
def test_the_doctor_passes_a_sound_server_and_says_what_to_fix(new_server, tmp_path):
    server = new_server().up()
    sound = server.cli("doctor")
    assert sound.returncode == 0, sound.stdout
    assert "secret.key opens the secrets" in sound.stdout
    assert "the server's key" not in sound.stdout

    server.sql(f"VACUUM INTO '{tmp_path}/playdeck.db'")
    wrong = {"PLAYDECK_INSTANCE": str(tmp_path), "PLAYDECK_MAXRUNS": "2", "PATH": "/nowhere"}
    broken = server.cli("doctor", env=server.env | wrong)

    assert broken.returncode == 1
    for advice in ("secret.key is missing", "`PLAYDECK_MAX_RUNS`?", "Install the OpenSSH client"):
        assert advice in broken.stdout
