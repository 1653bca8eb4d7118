"""Loaded by schemathesis. Most generated requests would stop at a 404 or at the first rule that a
schema cannot express, so these hooks point about half of them at things that exist."""

import schemathesis

from tests.support.fuzzing import SEED_NAME, SEEDS


@schemathesis.hook
def before_call(context, case, kwargs):
    # A held run never ends, so waiting for one or following it would hang.
    for name in ("wait", "follow"):
        if isinstance(case.query, dict):
            case.query.pop(name, None)

    parameters = case.path_parameters or {}
    steer = len(repr((parameters, case.query, case.body))) % 2
    # Without the admin's account and token, every later request would only see a 401.
    if parameters.get("name") == "admin" or (steer and case.method != "DELETE"):
        stand_ins = {"name": SEED_NAME, "run_id": 1, "other": 2}
        parameters.update({key: stand_ins[key] for key in parameters.keys() & stand_ins.keys()})

    kind = case.path.split("/")[3]
    takes_a_thing = case.method == "PUT" or case.path.endswith(("/runs", "/preview"))
    if steer and takes_a_thing and isinstance(case.body, dict) and kind in SEEDS:
        case.media_type = "application/json"
        fields = [(k, v) for k, v in case.body.items() if not isinstance(v, bytes)]
        case.body = SEEDS[kind] | dict(fields[-2:])
