"""Pipelines whose steps write what they did into a journal."""

from tests.support.buttons import new_template, unique
from tests.support.client import Run
from tests.support.waiting import wait_for


class Works:
    """Each step notes its name and its answers, and fails while it is spoiled."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder / unique("works")
        self.folder.mkdir()
        self._journal = self.folder / "journal"
        self._journal.touch()

    def template(self, word, asks=(), puts_out=None, first=(), run=None, **fields):
        survey = [{"name": each} if isinstance(each, str) else each for each in asks]
        said = " ~ ' ' ~ ".join([repr(word), *(f"{q['name']} | default('-')" for q in survey)])
        note = f"lookup('pipe', 'echo ' ~ ({said}) | quote ~ ' | tee -a {self._journal}')"
        tasks = [
            *first,
            {"name": f"Do {word}", "debug": {"msg": f"{{{{ {note} }}}}"}},
            *([{"set_stats": {"data": puts_out, "aggregate": False}}] if puts_out else []),
            {"fail": {"msg": f"{word} broke"}, "when": f"'{self.folder}/{word}' is exists"},
        ]
        run = {"hosts": "localhost", "tasks": tasks} | (run or {})
        return new_template(self.server, run, survey=survey, **fields)

    def step(self, name, asks=(), puts_out=None, first=(), run=None, ask=(), **fields):
        template = self.template(name, asks, puts_out, first, run, ask=list(ask))
        return {"name": name, "template": template} | fields

    def pipeline(self, *steps, **fields):
        return self.server.save(f"/templates/{unique('pipeline')}", steps=steps, **fields)["name"]

    def spoil(self, word):
        (self.folder / word).touch()

    def mend(self, word):
        (self.folder / word).unlink()

    @property
    def done(self):
        return self._journal.read_text().splitlines()


def statuses(pipeline):
    return {step["name"]: step["status"] for step in pipeline["steps"]}


def run_of(pipeline, name, status=None):
    """The run of a step, once it has one and the step has this status."""

    def find():
        step = next(each for each in pipeline.refresh()["steps"] if each["name"] == name)
        return status in (None, step["status"]) and step["run_id"]

    return Run(pipeline.client, {"id": wait_for(find, f"step {name} to be {status}")}).refresh()
