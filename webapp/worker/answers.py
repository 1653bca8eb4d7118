"""Answers to a run's prompts: a person's, and those that it takes from its dry run."""

from webapp.common.masker import Masker
from webapp.common.masking import MASK
from webapp.rundir.events import Event
from webapp.rundir.job import Job
from webapp.worker.event_masking import mask_event


def take_known_answer(job: Job, prompt: Event, masker: Masker) -> str | None:
    """Each is used once, for the same question."""
    question = mask_event(prompt, masker)["question"]
    found = next((each for each in job.answers if each["question"] == question), None)
    if found:
        job.answers.remove(found)
    return str(found["answer"]) if found else None


def as_answered(prompt: Event, answer: str, masker: Masker) -> Event:
    """The fields of the event that tells of it."""
    if prompt["secret"]:
        masker.add([answer])
    shown = MASK if prompt["secret"] else answer
    return {"question": prompt["question"], "answer": shown, "text": f"{shown}\n"}
