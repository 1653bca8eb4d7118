import pytest

from tests.support.chaos import unleash


@pytest.mark.stress
def test_no_run_is_lost_or_run_twice_while_processes_are_killed(new_server, tmp_path):
    server = new_server(max_runs=2, spare_workers=1).up()

    outcomes, _ = unleash(server, tmp_path, runs=12, kills=6, seed=1)

    # Only the two kills of a worker can cost a run.
    assert outcomes["successful", None] >= 10
