"""Importing the backup of one of Semaphore's projects."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from playdeck.importing.arguments import run_fields_of
from playdeck.importing.outcome import (
    Body,
    LeftOut,
    Outcome,
    Topic,
    as_text,
    one_line,
    without_blanks,
)
from playdeck.importing.shared import (
    EVERY_OPERATOR,
    PAUSED,
    answers_for,
    checked_survey,
    git_project,
    playbook_in_project,
    unanswered,
    variables_in,
)

_TYPES = {
    "int": "integer",
    "enum": "choice",
    "secret": "secret",
    "text": "textarea",
    "select": "choices",
}
_OVERRIDES = {
    "allow_override_limit": "limit",
    "allow_override_tags": "tags",
    "allow_override_skip_tags": "skip_tags",
    "allow_debug": "verbosity",
    "allow_override_branch_in_task": "ref",
}
_NO_PLACE = {
    "integrations": "Give the template a `webhook` for pushes. Let other callers use POST /runs.",
    "views": "Find templates by their titles.",
    "roles": "Use environments and `launchers`.",
    "runners": "Use nodes and queues.",
    "secret_storages": "Give each secret that it served as a reference to the store.",
    "workflows": "Write it as a pipeline.",
    "host_configs": "Put it in the inventory's variables.",
}
_NOT_BACKED_UP = "Semaphore does not back it up."
_IN_ENVIRONMENT = re.compile(r"(?!PLAYDECK_)[A-Za-z_]\w*", re.ASCII)
_NEVER = re.compile(r"\S+ \S+ (3[01] (2|feb)|31 (4|6|9|11)) [*?]", re.IGNORECASE)
_CRON = re.compile(r"(?:(?:CRON_)?TZ=(\S+) )?(@(?!every)\w+|(?:[^\s@]+ ){4}\S+)")


def import_semaphore(backup: Body, outcome: Outcome) -> None:
    _Backup(backup, outcome).carry()


class _Backup:
    def __init__(self, backup: Body, outcome: Outcome) -> None:
        self._backup, self._outcome = backup, outcome
        self._project = one_line(backup["meta"].get("name"))
        self._used: set[tuple[str, str]] = set()

    def carry(self) -> None:
        outcome = self._outcome
        for each in self._all("repositories"):
            with outcome.carrying(_in_words("repository", each)):
                self._repository(each)
        for each in self._all("templates"):
            with outcome.carrying(_in_words("template", each)):
                self._template(each)
        for each in self._all("inventories"):
            if not any(
                t.get("inventory") == each["name"] and self._saved("templates", t["name"])
                for t in self._all("templates")
            ):
                with outcome.carrying(_in_words("inventory", each)):
                    self._inventory(each, None)
        for each in self._all("templates"):
            if not self._saved("templates", each["name"]):
                continue
            if each.get("autorun") and each.get("build_template"):
                self._build_then_deploy(each)
            if each.get("cron"):
                self._backup["schedules"] = [
                    *self._all("schedules"),
                    {"template": each["name"], "cron_format": each["cron"]},
                ]
                outcome.note(
                    Topic.LEFT_OUT,
                    "",
                    "This backup has only each template's first schedule. Add any others.",
                )
        for number, each in enumerate(self._all("schedules")):
            with outcome.carrying(f"schedule of “{one_line(each['template'])}”"):
                self._schedule(each, number)
        self._report_the_rest()

    def _report_the_rest(self) -> None:
        note = self._outcome.note
        for kind, advice in _NO_PLACE.items():
            for each in self._all(kind):
                note(Topic.LEFT_OUT, _in_words(kind[:-1].replace("_", " "), each), advice)
        for kind in ("keys", "environments"):
            for each in self._all(kind):
                if each.get("type") != "none" and (kind, each["name"]) not in self._used:
                    note(
                        Topic.LEFT_OUT,
                        _in_words(kind[:-1], each),
                        "Nothing that is carried over uses it.",
                    )
        if self._backup["meta"].get("alert"):
            note(
                Topic.LEFT_OUT,
                "",
                "Alerts, which are in Semaphore's own settings. Add a notification.",
            )
        note(
            Topic.LEFT_OUT,
            "",
            "Secrets of variable groups are not in a backup, nor in older ones every survey. "
            "Compare each template.",
        )
        note(
            Topic.DIFFERENT,
            "",
            "`semaphore_vars` has only what each template's `run.extra_vars` shows.",
        )
        note(Topic.ACCESS, "", EVERY_OPERATOR)

    def _all(self, kind: str) -> list[Body]:
        return self._backup.get(kind) or []

    def _find(self, kind: str, name: Any) -> Body:
        if found := next((each for each in self._all(kind) if each["name"] == name), None):
            self._used.add((kind, name))
            return found
        raise LeftOut(f"It needs “{one_line(name)}”, which is not among the backup's {kind}.")

    def _name(self, kind: str, title: str, *purpose: str | None) -> str:
        return self._outcome.name_for(
            kind,
            (self._project, title, *purpose),
            title,
            next(filter(None, purpose), self._project),
        )

    def _saved(self, kind: str, title: Any) -> str | None:
        return self._outcome.saved(kind, (self._project, title))

    def _key(self, title: str | None, purpose: str | None = None) -> str | None:
        """A credential. With `purpose`, its password is for `become` or for that vault."""
        if not title or (kind := self._find("keys", title)["type"]) == "none":
            return None
        name = self._name("credentials", title, purpose)
        field = {None: "ssh_key" if kind == "ssh" else "password", "become": "become_password"}.get(
            purpose, purpose or ""
        )
        secret = self._outcome.secret(f"credentials.{name}.{field}", _NOT_BACKED_UP)
        group, _, label = field.partition(".")
        if not label:
            text = (
                "A backup has no logins. Add its `username`, `become_user` or `passphrase`, if "
                "it had one."
            )
            self._outcome.note(Topic.DIFFERENT, f"credential {name}", text)
        return self._outcome.add("credentials", name, {group: {label: secret} if label else secret})

    def _repository(self, repository: Body) -> None:
        name, key = self._name("projects", repository["name"]), self._key(repository.get("ssh_key"))
        body = git_project(
            name, repository["git_url"], repository.get("git_branch"), key, self._outcome
        )
        self._outcome.add("projects", name, body)

    def _inventory(self, inventory: Body, project: str | None) -> str:
        """A file is in the repository of the template that uses it."""
        kind, text = inventory["type"], inventory.get("inventory") or ""
        if kind in ("static", "static-yaml"):
            body, project = {"inventory_text": text if text.strip() else "[all]\n"}, None
        elif kind != "file" or text.startswith("/") or not text:
            raise LeftOut(
                f"The inventory {one_line(inventory['name'])} is neither text nor a file in a "
                "repository. Save it by hand."
            )
        elif project:
            body = {"project": project, "path": text}
            advice = "A backup does not say which repository holds it. Check its `project`."
            self._outcome.note(Topic.DIFFERENT, _in_words("inventory", inventory), advice)
        else:
            raise LeftOut("No template uses it, so its repository is not known. Save it by hand.")
        keys = [
            self._key(inventory.get("ssh_key")),
            self._key(inventory.get("become_key"), "become"),
        ]
        name = self._name("inventories", inventory["name"], project)
        return self._outcome.add("inventories", name, body | {"credential": _one_or_list(keys)})

    def _template(self, template: Body) -> None:
        about, name = _in_words("template", template), self._name("templates", template["name"])
        if (app := template.get("app") or "ansible") != "ansible":
            raise LeftOut(f"It runs {one_line(app)}, not Ansible. Call that from a playbook.")
        if not (project := self._saved("projects", template["repository"])):
            raise LeftOut("Its repository is left out.")
        arguments = _parsed(template.get("arguments")) or []
        fields, unknown = run_fields_of(
            arguments.get("default", []) if isinstance(arguments, dict) else arguments
        )
        if unknown:
            self._outcome.note(
                Topic.LEFT_OUT,
                about,
                f"The options {', '.join(_names_of(unknown))}. Set them in its credential or "
                "ansible.cfg.",
            )
        settings = template | (template.get("task_params") or {})
        fields |= without_blanks(
            {each: settings.get(each) for each in ("limit", "tags", "skip_tags")}
        )
        variables, credentials = self._environments(template)
        vaults = template.get("vaults") or [{"vault_key": template.get("vault_key")}]
        for vault in vaults:
            if vault.get("type") == "script":
                self._outcome.note(
                    Topic.LEFT_OUT, about, "Its vault script. Name it in ansible.cfg."
                )
            label = re.sub(r"[^\w.-]", "_", vault.get("name") or "default", flags=re.ASCII)
            credentials.append(self._key(vault.get("vault_key"), f"vault_passwords.{label}"))
        inventory = template.get("inventory") and self._inventory(
            self._find("inventories", template["inventory"]), project
        )
        own = {"semaphore_vars": {"task_details": self._task_details(template)}}
        run = {
            "project": project,
            "playbook": playbook_in_project(template["playbook"]),
            "directory": template.get("working_directory"),
            "ref": template.get("git_branch"),
            "inventory": inventory,
            **fields,
            "credential": _one_or_list([*credentials, fields.get("credential")]),
            "extra_vars": variables | fields.get("extra_vars", {}) | own,
        }
        for each in ("allow_override_args_in_task", "allow_override_inventory"):
            if settings.get(each):
                self._outcome.note(
                    Topic.DIFFERENT,
                    about,
                    f"A launch cannot choose its {each.split('_')[2]}. See `ask`.",
                )
        body = {
            "title": title if (title := one_line(template["name"])) != name else None,
            "description": one_line(template.get("description")),
            "run": without_blanks(run),
            "survey": self._survey(template),
            "ask": [
                "check",
                "diff",
                *(ours for theirs, ours in _OVERRIDES.items() if settings.get(theirs)),
            ],
            "independent": template.get("allow_parallel_tasks") or None,
        }
        self._outcome.add("templates", name, body)

    def _environments(self, template: Body) -> tuple[Body, list[Any]]:
        """Their extra variables, and a credential for each one's environment variables."""
        variables: Body = {}
        credentials = []
        for title in filter(None, template.get("environments") or [template.get("environment")]):
            environment = self._find("environments", title)
            variables |= variables_in(environment.get("json"), "extra variables")
            env = variables_in(environment.get("env"), "environment variables")
            for odd in [each for each in env if not _IN_ENVIRONMENT.fullmatch(str(each))]:
                del env[odd]
                text = f"Its variable {one_line(odd)}. Set it with the play's `environment`."
                self._outcome.note(Topic.LEFT_OUT, _in_words("environment", environment), text)
            if env:
                body = {
                    "env": {k: v if isinstance(v, str) else json.dumps(v) for k, v in env.items()}
                }
                credentials.append(
                    self._outcome.add("credentials", self._name("credentials", title, "env"), body)
                )
        return variables, credentials

    def _task_details(self, template: Body) -> Body:
        details = {
            "id": "{{ playdeck_run_id }}",
            "username": "{{ playdeck_user }}",
            "url": "{{ playdeck_run_url }}",
            "commit_hash": "{{ playdeck_commit }}",
            "inventory_name": as_text(template.get("inventory") or ""),
            "repository_name": as_text(template["repository"]),
            "type": template.get("type"),
        }
        if template.get("type") == "build":
            details["target_version"] = "{{ playdeck_run_id }}"
            text = (
                "Its version is the run's number, not counted from `start_version`. To pass "
                "it on, put it out with `set_stats` as "
                "`incoming_version`."
            )
            self._outcome.note(Topic.DIFFERENT, _in_words("template", template), text)
        if template.get("type") == "deploy":
            details["incoming_version"] = "{{ incoming_version }}"
        return without_blanks(details)

    def _survey(self, template: Body) -> list[Body]:
        about, questions = _in_words("template", template), []
        for each in _parsed(template.get("survey_vars")) or []:
            if each.get("target") == "env":
                text = (
                    f"The answer to {each['name']} is a variable. Pass it to tasks with "
                    "`environment`."
                )
                self._outcome.note(Topic.DIFFERENT, about, text)
            kind = _TYPES.get(each.get("type"), "text")
            values = [one_line(value["value"]) for value in each.get("values") or []]
            questions.append(
                {
                    "name": each["name"],
                    "type": kind,
                    "label": one_line(each.get("title")),
                    "help": one_line(each.get("description")),
                    "required": each.get("required") or None,
                    "default": each.get("default_value"),
                    "choices": list(dict.fromkeys(filter(None, values)))
                    if kind.startswith("choice")
                    else None,
                }
            )
        if template.get("type") == "deploy":
            questions.append(
                {"name": "incoming_version", "type": "text", "label": "Version", "required": True}
            )
        return checked_survey(questions, about, self._outcome)

    def _build_then_deploy(self, deploy: Body) -> None:
        about = _in_words("template", deploy)
        steps = [
            self._saved("templates", each) for each in (deploy["build_template"], deploy["name"])
        ]
        if not steps[0]:
            self._outcome.note(
                Topic.LEFT_OUT, about, "Its start after each build, since that is left out."
            )
            return
        name = self._name(
            "templates", f"{deploy['build_template']} then {deploy['name']}", "pipeline"
        )
        bodies = (self._outcome.things["templates"][str(each)] for each in steps)
        survey = {
            q["name"]: dict(q)
            for each in bodies
            for q in each.get("survey", [])
            if q["name"] != "incoming_version"
        }
        body = {
            "survey": [*survey.values()],
            "steps": [{"name": each, "template": each} for each in steps],
        }
        self._outcome.add("templates", name, body)
        self._outcome.note(
            Topic.DIFFERENT,
            about,
            f"A build alone does not start it. Launch the pipeline {name} for both.",
        )

    def _schedule(self, schedule: Body, number: int) -> None:
        about = f"schedule of “{one_line(schedule['template'])}”"
        if not (launched := self._saved("templates", schedule["template"])):
            raise LeftOut("Its template is left out.")
        if schedule.get("checkable_repository"):
            raise LeftOut("It ran only for a new commit. Give the template a `webhook`.")
        if _NEVER.fullmatch(one_line(schedule.get("cron_format"))):
            raise LeftOut("Its day never comes.")
        if schedule.get("type") == "run_at":
            time = datetime.fromisoformat(schedule["run_at"]).astimezone(UTC)
            when = {"rrule": f"DTSTART:{time:%Y%m%dT%H%M%SZ} RRULE:FREQ=DAILY;COUNT=1"}
        elif found := _CRON.fullmatch(one_line(schedule["cron_format"]).replace("?", "*")):
            when = {"cron": found[2], "timezone": found[1]}
            self._outcome.note(Topic.DIFFERENT, about, "Without `timezone`, its times are in UTC.")
        else:
            raise LeftOut(
                f"Its times, {one_line(schedule['cron_format'])}, are not five cron fields. "
                "Write them as `cron` or `rrule`."
            )
        name = self._outcome.name_for(
            "schedules", (self._project, number), schedule.get("name") or launched
        )
        template, given = (
            self._outcome.things["templates"][launched],
            schedule.get("task_params") or {},
        )
        answers = answers_for(
            template,
            variables_in(given.get("environment"), "variables"),
            f"schedules.{name}",
            about,
            self._outcome,
        )
        settings = given | (given.get("params") or {})
        fields = {"check": settings.get("dry_run"), "ref": settings.get("git_branch")}
        fields |= {each: settings.get(each) for each in ("diff", "limit", "tags", "skip_tags")}
        fields = {field: value for field, value in fields.items() if value}
        unasked = (fields.keys() - template["ask"]) | (
            answers.keys() - {q["name"] for q in template.get("survey", [])}
        )
        unasked |= {
            each
            for each in ("arguments", "inventory_name")
            if given.get(each) not in (None, "", "[]")
        }
        if unasked:
            raise LeftOut(
                f"It sets {min(unasked)}, which its template does not ask for. Save it by hand."
            )
        if lacking := unanswered(template, set(answers)):
            raise LeftOut(f"It has no answer for {lacking[0]}. Save it by hand.")
        self._outcome.note(
            Topic.DIFFERENT,
            about,
            PAUSED if schedule.get("active", True) else "It was off, and stays so.",
        )
        self._outcome.add(
            "schedules",
            name,
            {"template": launched, **when, **fields, "extra_vars": answers, "enabled": False},
        )


def _in_words(kind: str, thing: Body) -> str:
    return f"{kind} “{one_line(thing.get('name') or thing.get('title'))}”"


def _parsed(value: Any) -> Any:
    """Older backups have JSON text in place of a list."""
    try:
        return json.loads(value or "null") if isinstance(value, str) else value
    except ValueError:
        raise LeftOut("Its arguments or its survey are not valid JSON.") from None


def _names_of(options: list[str]) -> list[str]:
    """A value may be a secret."""
    return [each.partition("=")[0] for each in options if each.startswith("-")] or [
        "that have no name"
    ]


def _one_or_list(credentials: list[Any]) -> Any:
    given = list(filter(None, credentials))
    return given[0] if len(given) == 1 else given
