"""The kinds of event that Ansible's process sends to the worker."""

from enum import StrEnum


class Report(StrEnum):
    TEXT = "text"
    PLAY = "play"
    TASK = "task"
    START = "start"
    RESULT = "result"
    ITEM = "item"
    RETRY = "retry"
    ASYNC = "async"
    STATS = "stats"
    RECAP = "recap"
    PROMPT = "prompt"
    CHECKSUM = "checksum"
    HANDLERS = "handlers"
    HALT = "halt"
    PREVIEW = "preview"
    SECRETS = "secrets"
    PASSWORD = "password"
    FATAL = "fatal"
    EXIT = "exit"
