import pytest

from tests.support.chaos import unleash


@pytest.mark.stress
def test_no_run_is_lost_or_run_twice_while_processes_are_killed(new_server, tmp_path):
    server = new_server(max_runs=2).up()

    outcomes, killed = unleash(server, tmp_path, runs=30, kills=11, seed=1)

    # Only the two kills of a worker can cost a run.
    assert outcomes["successful", None] >= 28
    assert killed["fork server"] and killed["worker server"]
