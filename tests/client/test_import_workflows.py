"""An imported workflow runs the nodes that AWX would run, and ends as it would there."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playdeck.importing.files import import_files
from tests.support import awx
from webapp.automation.launch.edges import outside_groups, unhandled
from webapp.automation.launch.pipeline_progress import decide_next
from webapp.automation.templates.schema import TemplateIn
from webapp.automation.templates.step_graph import needs_of
from webapp.automation.templates.steps import check_good_path
from webapp.runs.models import Step, StepStatus

JOB = awx.job_template("Job")


@st.composite
def graphs(draw, depth=0):
    """Nodes, each after its parents. One is a job, an approval, a sync or another graph."""
    nodes = []
    for index in range(draw(st.integers(0 if depth else 1, 4 if depth else 6))):
        kinds = ["job", "job", "approval", "sync", *["nested"] * (depth < 2)]
        kind = draw(st.sampled_from(kinds)) if depth or index else "job"
        edge = st.sampled_from(["success", "failure", "always"])
        parents = (
            draw(st.dictionaries(st.integers(0, index - 1), edge, max_size=3)) if index else {}
        )
        nodes.append(
            SimpleNamespace(
                name=f"n{index}",
                kind=kind,
                parents={f"n{each}": on for each, on in parents.items()},
                converges=draw(st.booleans()),
                fails=kind != "sync" and draw(st.booleans()),
                inner=draw(graphs(depth + 1)) if kind == "nested" else None,
            )
        )
    return nodes


def by_awx(nodes, prefix=""):
    """The jobs and approvals that run, and whether the workflow succeeds."""
    ran, succeeded = set(), {}
    for node in nodes:
        matches = [
            name in succeeded and on in ("always", "success" if succeeded[name] else "failure")
            for name, on in node.parents.items()
        ]
        if matches and not (all(matches) if node.converges else any(matches)):
            continue
        if node.kind == "nested":
            inner, succeeded[node.name] = by_awx(node.inner, f"{prefix}{node.name}/")
            ran |= inner
        else:
            succeeded[node.name] = not node.fails
            ran |= {prefix + node.name} if node.kind != "sync" else set()
    has_way_on = {name for each in nodes for name, on in each.parents.items() if on != "success"}
    return ran, all(is_good or name in has_way_on for name, is_good in succeeded.items())


def exported(nodes, name, workflows, failing, prefix=""):
    written = []
    for node in nodes:
        target = {"job": JOB, "sync": awx.key("project", "Site")}.get(node.kind)
        if node.kind == "nested":
            inner = f"{prefix}{node.name}/"
            target = exported(node.inner, f"{name}-{node.name}", workflows, failing, inner)
        failing.update([prefix + node.name] if node.fails else [])
        edges = {
            on: [each.name for each in nodes if each.parents.get(node.name) == on]
            for on in ("success", "failure", "always")
        }
        approval = "Go?" if node.kind == "approval" else None
        written.append(awx.node(node.name, target, node.converges, approval, **edges))
    workflows.append(awx.workflow(name, *reversed(written)))
    return workflows[-1]


@pytest.mark.slow
@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(graphs())
def test_a_workflow_runs_the_same_nodes_and_ends_alike(nodes):
    workflows, failing = [], set()
    exported(nodes, "top", workflows, failing)
    export = awx.basics() | {"job_templates": [JOB], "workflow_job_templates": workflows}
    body = import_files([("all", json.dumps(export).encode())]).configuration["templates"]["top"]
    pipeline = TemplateIn.model_validate(body)
    check_good_path(pipeline.steps)
    needs = needs_of(pipeline.steps)
    columns = {"name", "template", "when", "edges", "any_edge", "group_of"}
    steps = {
        each.name: Step(
            **each.model_dump(include=columns), needs=needs[each.name], status=StepStatus.PENDING
        )
        for each in pipeline.steps
    }

    ran = set()
    while ready := decide_next(steps, dropped=()):
        name = ready[-1]  # One at a time, so that the others are decided again meanwhile.
        steps[name].status = StepStatus.FAILED if name in failing else StepStatus.SUCCESSFUL
        ran.add(name)

    assert all(each.status.ended for each in steps.values())
    everyone = list(steps.values())
    assert (ran, not unhandled(outside_groups(everyone), everyone)) == by_awx(nodes)
