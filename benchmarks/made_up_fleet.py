"""Made-up gatherings of facts, stored through the engine's own ingest code."""

from benchmarks.made_up_runs import lines_of, new_run, result_event
from webapp.core.storage.database import db
from webapp.engine.ingest import store_events
from webapp.rundir.events import end_event
from webapp.rundir.vocabulary import Status

_SYSTEMS = ("Debian", "Ubuntu", "RedHat", "Rocky")
_EVENTS_AT_ONCE = 100


def facts_of(number, filler=100):
    """With the filler, as many and as large as those of a real host."""
    address = f"10.0.{number // 256}.{number % 256}"
    return {
        "ansible_distribution": _SYSTEMS[number % len(_SYSTEMS)],
        "ansible_kernel": f"6.1.0-{number % 10}",
        "ansible_processor_vcpus": 2 << number % 3,
        "ansible_fips": number % 100 == 0,
        "ansible_default_ipv4": {"address": address, "interface": "eth0"},
        "ansible_all_ipv4_addresses": [address, "172.17.0.1"],
        "gather_subset": ["all"],
        "module_setup": True,
    } | {f"ansible_more_{each}": f"{number} {'x' * 3 * each}" for each in range(filler)}


def store_gathering(facts_by_host, number=0):
    """One run of `setup`."""
    run, hosts = new_run(number), list(facts_by_host)
    events = [
        {"type": "play", "play": "Deploy", "targeted_hosts": hosts, "finished_hosts": hosts},
        *(
            result_event("Gather", host, "ok", "")
            | {"action": "setup", "result": {"ansible_facts": facts}}
            for host, facts in facts_by_host.items()
        ),
        end_event(Status.SUCCESSFUL),
    ]
    lines = lines_of(events, run.created_at)
    for first in range(0, len(lines), _EVENTS_AT_ONCE):
        store_events(run, lines[first : first + _EVENTS_AT_ONCE])
        db.session.commit()
