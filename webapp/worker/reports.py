"""The kinds of event that Ansible's process sends through ansible-runner to the worker."""

from enum import StrEnum


class Report(StrEnum):
    TEXT = "text"
    PLAY = "play"
    TASK = "task"
    RESULT = "result"
    ITEM = "item"
    RETRY = "retry"
    ASYNC = "async"
    RECAP = "recap"
    PROMPT = "prompt"
    PREVIEW = "preview"
    SECRETS = "secrets"
    FATAL = "fatal"
    EXIT = "exit"
