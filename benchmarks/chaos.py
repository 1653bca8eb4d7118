"""The long form of the chaos test. It fails if a promise is broken."""

from benchmarks.measuring import report, running_server
from tests.support.chaos import unleash


def main():
    with running_server(max_runs=4) as server:
        outcomes, victims = unleash(server, server.folder, runs=200, kills=50, seed=1)
    report("killed", ", ".join(f"{victim} {times}" for victim, times in victims.items()))
    for (status, reason), count in outcomes.items():
        report(f"runs that ended as {reason or status}", count)
