import pytest

from tests.support.buttons import new_template


@pytest.mark.slow
@pytest.mark.parametrize("include_output", [True, False])
def test_outputs_are_sent_only_with_include_output(server, receiver, notify, include_output):
    tasks = [{"set_stats": {"data": {"release": "2.0.7"}}}]
    name = new_template(server, {"hosts": "localhost", "tasks": tasks})
    notify(receiver.url, on=["successful"], templates=[name], include_output=include_output)

    server.start(template=name)

    sent = receiver.wait_for(1).json
    assert sent["run"]["outputs"] == ({"release": "2.0.7"} if include_output else {})
    assert ('Outputs: release="2.0.7"' in sent["text"]) is include_output
