"""All of the library, against the server in PLAYDECK_URL. It needs only the client to run."""

import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from playdeck import Client, Refused, Timeout

deck, name = Client(), f"tour-{uuid.uuid4().hex[:8]}"
IS_CURRENT = "old" not in sys.argv
LOCAL = {
    "ansible_connection": "local",
    "ansible_python_interpreter": "{{ ansible_playbook_python }}",
}


@contextmanager
def raises(kind):
    caught = []
    try:
        yield caught
    except kind as error:
        caught.append(error)
    assert caught, f"no {kind}"


deck.save("inventories", name, inventory={"all": {"hosts": {"a": None, "b": None}, "vars": LOCAL}})
assert deck.read("inventories", name).name in [
    each.name for each in deck.list("inventories", per_page=1)
]
there = {"hosts": "all", "inventory": name}
with raises(Refused) as caught:
    deck.run(module="ping", forks=0, **there)
assert (caught[0].status, list(caught[0].fields)) == (422, ["forks"])

tasks = [
    {"raw": f"echo {name} > {{{{ playdeck_files }}}}/note"},
    {"set_stats": {"data": {"word": name}}, "run_once": True},
]
with ThreadPoolExecutor() as pool:
    twins = list(pool.map(lambda _: deck.run(tasks=tasks, idempotency_key=name, **there), "ab"))
run = twins[0]
events = list(run.events())
assert twins[1].id == run.id and [each.seq for each in events] == list(range(1, len(events) + 1))
assert list(run.events(after=len(events))) == []
assert run.wait().ok and run.outputs == {"word": name} and "PLAY RECAP" in run.log()
assert len(list(run.results(per_page=1))) == 3 and run.outcomes().success.keys() == {"a", "b"}
assert run.read_file(next(run.files()).path) == f"{name}\n".encode()
assert next(deck.search(name)).id == run.id and run.id in [each.id for each in deck.runs(host="a")]

dry = deck.run(module="debug", check=True, **there).wait()
assert {each.host for each in dry.drift()} == {"a", "b"} <= {each.name for each in deck.hosts()}
assert dry.apply().wait().applies == dry.id

asking = deck.run(tasks=[{"pause": {"prompt": "Word"}}], **there)
with raises(Timeout):
    asking.wait(timeout=0.2)
while not asking.refresh().prompt:
    with raises(Timeout):
        asking.wait(timeout=0.2)
assert next(asking.answer("yes").wait().results()).result["user_input"] == "yes"
assert asking.rerun().cancel().wait().status == "canceled"

if IS_CURRENT:
    canary = deck.run(module="debug", serial=1, pause_after="first_batch", **there)
    while canary.refresh().reason != "paused":
        with raises(Timeout):
            canary.wait(timeout=0.2)
    assert canary.resume().wait().ok
    assert run.id in [each.run_id for each in deck.changes(host="a")]
    assert "2 changed" in run.summary()
else:
    with raises(Refused):
        run.cancel(after="batch")
deck.delete("inventories", name)
