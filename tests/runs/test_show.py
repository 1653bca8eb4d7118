import json
import re


def test_every_field_of_a_run_and_of_a_result_has_a_meaning(server):
    schemas = server.get(f"{server.url}/openapi.json").json()["components"]["schemas"]
    names, lacking = ["RunOut", "ResultOut"], []

    for name in names:
        fields = schemas[name].get("properties", {})
        lacking += [f"{name}.{key}" for key, each in fields.items() if not each.get("description")]
        names += set(re.findall(r"schemas/(\w+)", json.dumps(fields))) - set(names)

    assert {"TotalsOut", "PromptOut"} <= set(names)
    assert lacking == []
