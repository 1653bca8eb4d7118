import json

from tests.support.ansible_version import computed
from tests.support.client import expect

PLAYS = """
- hosts: localhost
  gather_facts: false
  vars_prompt:
    - {name: release, prompt: Which release, private: false, default: "1.0"}
    - {name: comment, private: false}
    - {name: pin, prompt: The PIN}
  tasks:
    - pause: {seconds: 1}
    - name: Confirm
      pause: {prompt: Go on?}
      register: confirmed
    - debug: {msg: ["{{ release }}", "{{ comment }}", "{{ pin }}", "{{ pin | length }}",
                    "{{ confirmed.user_input }}"]}
"""


def test_prompts_wait_for_their_answers(server, tmp_path):
    attack = f"{{{{ lookup('pipe', 'touch {tmp_path}/ran') }}}}"
    answers = iter(["", attack, "s3cret-pin", "já"])
    run = server.start(plays=PLAYS)
    asked = []

    for event in run.stream():
        if event["type"] == "prompt":
            asked.append((event["question"], event["secret"]))
            # Straight from the stream, before the database may know of the prompt.
            answer = {"id": event["id"], "answer": next(answers)}
            expect(run.post("answer", **answer), 202)
            expect(run.post("answer", **answer), 409)

    assert asked == [
        ("Which release [1.0]:", False),
        ("comment:", False),
        ("The PIN:", True),
        ("[Confirm]\nGo on?:", False),
    ]
    assert run.returned("msg")[-1] == ["1.0", attack, "********", computed(10), "já"]
    assert "s3cret-pin" not in json.dumps(run.events())
    assert not (tmp_path / "ran").exists()


def test_a_waiting_run_shows_its_question_and_can_be_canceled(server):
    run = server.start(hosts="localhost", tasks=[{"pause": None}, {"debug": None}])
    run.wait_for(status="waiting", reason="prompt")
    assert "Press enter to continue" in run["prompt"]["text"]
    assert (
        "Control" in expect(run.post("answer", id=run["prompt"]["id"], answer="\n"), 422)["detail"]
    )

    expect(run.post("cancel"), 202)

    assert run.wait().outcome == ("canceled", "user")
    assert (run["prompt"], run.results()) == (None, [])
