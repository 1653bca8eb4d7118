"""AWX's workflows as pipelines. One that is nested in another is written out there."""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any

from playdeck.importing.awx.export import Export, in_words, key_of, name_of, needed, related
from playdeck.importing.awx.job_templates import asked_by, described, launch_fields, run_fields
from playdeck.importing.outcome import Body, LeftOut, Outcome, Topic, one_line, without_blanks
from playdeck.importing.shared import answers_for, settable, unanswered, variables_in

_MOST_STEPS = 100
_MADE_UP_IDENTIFIER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def carry_workflow(workflow: Body, export: Export, outcome: Outcome) -> None:
    about, name = in_words(workflow), name_of("templates", workflow, outcome)
    ask = asked_by(workflow, outcome)
    body = described(workflow, name, {}, outcome)
    asked = {each["name"]: each for each in body["survey"]}
    variables = settable(
        variables_in(workflow.get("extra_vars"), "extra variables"), about, outcome
    )
    # As questions, a launch can replace them. On a step, nothing could.
    for variable in [each for each in variables if each in asked or "extra_vars" in ask]:
        kind = (
            "text"
            if isinstance(variables[variable], str) and variables[variable].isprintable()
            else "data"
        )
        question = asked.setdefault(variable, {"name": variable, "type": kind})
        answer = answers_for(
            {"survey": [question]}, {variable: variables.pop(variable)}, name, about, outcome
        )
        if answer and question.get("type") != "secret":
            question.setdefault("default", answer[variable])
        elif not (answer or "default" in question):
            text = f"Its empty {variable}, which is now undefined unless a launch gives it."
            outcome.note(Topic.LEFT_OUT, about, text)
    steps = _Steps(name, about, asked, export, outcome)
    steps.write_out(workflow, "", {}, variables, run_fields(workflow, outcome), ())
    templates = [outcome.things["templates"][s["template"]] for s in steps.all if "template" in s]
    if not templates:
        raise LeftOut("It runs no job template.")
    for field in [each for each in ask if each != "extra_vars"]:
        takers = [field in each.get("ask", []) for each in templates]
        is_free = field != "inventory" and not any(field in each for each in steps.all)
        if not (is_free and (any(takers) if field == "ref" else all(takers))):
            ask.remove(field)
            text = (
                f"A launch cannot choose its {field}, since not every step takes one from the "
                "pipeline."
            )
            outcome.note(Topic.DIFFERENT, about, text)
    if asked or any("extra_vars" in each for each in steps.all):
        text = (
            "Of variables with one name, a step's own wins, then an earlier step's output, then "
            "an answer."
        )
        outcome.note(Topic.DIFFERENT, about, text)
    outcome.add(
        "templates", name, body | {"survey": [*asked.values()], "ask": ask, "steps": steps.all}
    )


class _Steps:
    def __init__(
        self, name: str, about: str, asked: dict[str, Body], export: Export, outcome: Outcome
    ) -> None:
        self.all: list[Body] = []
        self._name, self._about, self._asked = name, about, asked
        self._export, self._outcome = export, outcome
        self._taken: set[str] = set()

    def write_out(
        self,
        workflow: Body,
        prefix: str,
        start: Body,
        variables: Body,
        fields: Body,
        around: tuple[str, ...],
    ) -> list[str]:
        """Return its nodes' steps. Its first ones run at `start`. It is nested in `around`."""
        if key_of(workflow) in around:
            raise LeftOut("A workflow in it contains itself.")
        nodes = {each["identifier"]: each for each in related(workflow, "workflow_nodes")}
        edges: dict[str, dict[str, str]] = {identifier: {} for identifier in sorted(nodes)}
        for parent in edges:
            for on in ("success", "failure", "always"):
                for child in related(nodes[parent], f"{on}_nodes"):
                    edges[child["identifier"]][parent] = on
        try:
            order = list(TopologicalSorter(edges).static_order())
        except CycleError:
            raise LeftOut("Its nodes wait for each other.") from None
        names: dict[str, str] = {}
        for identifier in order:
            node, parents = nodes[identifier], {names[k]: on for k, on in edges[identifier].items()}
            is_any = len(parents) > 1 and not node.get("all_parents_must_converge")
            when = {"edges": parents, "any_edge": is_any or None} if parents else start
            names[identifier] = name = self._name_for(node, prefix)
            step = self._step(node, name, when, variables, fields, (*around, key_of(workflow)))
            self.all.append({"name": name} | step | without_blanks(when))
            if not when and "group_of" not in step:
                self.all[-1]["needs"] = []
        return list(names.values())

    def _step(
        self,
        node: Body,
        name: str,
        when: Body,
        variables: Body,
        fields: Body,
        around: tuple[str, ...],
    ) -> Body:
        target, about = node.get("unified_job_template"), f"{self._about}, node {name}"
        if approval := related(node, "create_approval_template"):
            text = (
                "Its approver is an editor, or an approver of its environment, and never whoever "
                "launched it."
            )
            self._outcome.note(Topic.ACCESS, about, text)
            if approval.get("timeout"):
                text = "Its timeout. Set the `approval_timeout` of its environment."
                self._outcome.note(Topic.LEFT_OUT, about, text)
            if approval.get("description"):
                text = "Its description. Put what the approver must know in the step's `name`."
                self._outcome.note(Topic.LEFT_OUT, about, text)
            return {"approval": True}
        if not target:
            raise LeftOut(
                f"The template of its node {name} has been deleted. Mend it, and export again."
            )
        if target["type"] in ("project", "inventory_source"):
            text = (
                "It does nothing and succeeds, since each run fetches its project and reads its "
                "inventory."
            )
            self._outcome.note(Topic.DIFFERENT, about, text)
            return {"group_of": []}
        own = self._not_asked(node.get("extra_data") or {})
        if target["type"] == "workflow_job_template":
            if not (inner := self._export.find("workflow_job_templates", target)):
                raise LeftOut(f"It needs the {in_words(target)}, which is not in these files.")
            inherited = self._not_asked(_variables_of(inner))
            taken = {"ask": asked_by(inner, self._outcome)}
            given = launch_fields(node, taken, about, self._outcome)
            given |= {field: value for field, value in fields.items() if field in taken["ask"]}
            fields = run_fields(inner, self._outcome) | given
            return {
                "group_of": self.write_out(
                    inner, f"{name}/", when, inherited | own | variables, fields, around
                )
            }
        template = self._outcome.things["templates"][
            launched := needed("templates", target, self._outcome)
        ]
        step = launch_fields(node, template, about, self._outcome)
        step |= {
            field: value for field, value in fields.items() if field in template.get("ask", [])
        }
        if "inventory" not in step | template["run"]:
            raise LeftOut(f"Its node {name} has no inventory. Give it one, and export again.")
        path = f"templates.{self._name}.steps.{name}"
        answers = answers_for(template, own | variables, path, about, self._outcome)
        if not when and (missing := unanswered(template, {*answers, *self._asked})):
            raise LeftOut(
                f"Its node {name} has no answer to {missing[0]}. Give it one, and export again."
            )
        return without_blanks(
            {"template": launched, **step, "extra_vars": answers, "all_variables": True}
        )

    def _not_asked(self, variables: Body) -> Body:
        """An answer wins over these. Here it cannot fall back on them, so there must be one."""
        for name in sorted(variables.keys() & self._asked.keys()):
            if not self._asked[name].keys() & {"default", "required"}:
                self._asked[name]["required"] = True
                text = f"{name} now needs an answer. A node's own value no longer stands in for it."
                self._outcome.note(Topic.DIFFERENT, self._about, text)
        return {name: value for name, value in variables.items() if name not in self._asked}

    def _name_for(self, node: Body, prefix: str) -> str:
        title = node["identifier"]
        if _MADE_UP_IDENTIFIER.fullmatch(title):
            shown = node.get("unified_job_template") or related(node, "create_approval_template")
            title = shown["name"] if shown else title
        base = name = (prefix + one_line(title))[-90:].strip()
        number = 1
        while name in self._taken:
            name = f"{base} {(number := number + 1)}"
        self._taken.add(name)
        if len(self._taken) > _MOST_STEPS:
            raise LeftOut(f"Written out, it has over {_MOST_STEPS} steps. Split it.")
        return name


def _variables_of(workflow: Body) -> Body:
    """Those that a nested workflow brings itself."""
    spec: Any = (
        (related(workflow, "survey_spec") or {}).get("spec")
        if workflow.get("survey_enabled")
        else []
    )
    defaults = {
        q["variable"]: q["default"] for q in spec or [] if q.get("default") not in (None, "")
    }
    return variables_in(workflow.get("extra_vars"), "extra variables") | defaults
