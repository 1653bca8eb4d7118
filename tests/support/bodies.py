"""Hypothesis strategies for run requests and for the bodies of named things, as the API takes them.

They name the credentials `one` and `two`, the inventories `saved` and `other`, the git project
`git`, the environment `stage`, and the templates `bare`, `defaults` and `asks`.
"""

from hypothesis import strategies as st

from webapp.runs.request import SSH_ARGUMENTS

_AWKWARD = ["007", "1.10", "no", "None", "a b", " a ", "a, b", "{{ x }}", '"<b>&amp;', "é😀", "{}"]
_LETTERS = st.characters(exclude_categories=("Cc", "Cs"), exclude_characters="*\ufeff")

line = st.sampled_from(_AWKWARD) | st.text(_LETTERS, min_size=1, max_size=6)
text = st.lists(line | st.sampled_from(["\n", "\r\n", "\t", " "]), max_size=4).map("".join)
word = st.sampled_from(["web", "db-1", "v1.10", "007"])
flag = st.booleans()
_keys = st.sampled_from(["a", "on", "1", "b c", "é"])
values = st.recursive(
    st.none() | flag | st.integers(-9, 2**70) | st.floats(-1e20, 1e20) | text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_keys, inner, max_size=2),
    max_leaves=3,
)
variables = st.dictionaries(_keys, values, max_size=3)


def some(required=None, /, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def merged(*parts):
    return st.tuples(*parts).map(lambda dicts: {k: v for each in dicts for k, v in each.items()})


def one_or_several(each):
    return each | st.lists(each, min_size=1, max_size=2)


_secret = st.sampled_from(["a-stored-secret", " 012345678 "])
_patterns = one_or_several(st.sampled_from(["all", "web:!db", "a, b", " c ", "~w[1-3]"]))
_paths = one_or_several(st.sampled_from(["hosts.ini", "a b.yml", " c.yml "])) | st.just([])
_saved_credential = st.sampled_from(["one", "two"])
_tasks = st.lists(some({"debug": variables}, name=line), min_size=1, max_size=2)
_plays = st.lists(some({"hosts": word}, tasks=_tasks), min_size=1, max_size=2)
_yaml_list = st.sampled_from(["- hosts: a", "\n# Hi\r\n- {hosts: 007}\n\n", '[{"hosts": "a"}]'])
_yaml_variables = st.sampled_from(["a: 1.10", "\nb: |\n  x\n\n", ""])


def credential_choices(with_secrets):
    own = some({"username": word}, **({"password": _secret} if with_secrets else {}))
    return _saved_credential | own | st.lists(_saved_credential | own, max_size=2)


def inline_hosts(with_secrets):
    secret = {"password": _secret} if with_secrets else {}
    host = some({"hostname": word}, credential=_saved_credential, note=values, **secret)
    hosts = st.lists(host, min_size=1, max_size=1) | st.just(["a", "b"])
    groups = some({"web": some({"hosts": hosts}, vars=variables)})
    by_name = st.just({"web": {"hosts": {"a": {"credential": "one"}}}})
    texts = st.sampled_from(["[web]\r\na x=1.10\n", "\na", "all:\n  hosts:\n    a:\n"])
    return some({"inventory": hosts | groups | by_name}) | some({"inventory_text": texts})


def run_requests(with_secrets):
    batch = st.sampled_from([0, 2, "2", "25%"])
    adhoc = some(
        {"hosts": _patterns},
        gather_facts=flag,
        serial=one_or_several(batch),
        max_fail_percentage=st.sampled_from([0, 12.5, 50]),
    )
    module = some({"module": st.just("shell")}, args=text | variables, literal_args=flag)
    in_background = st.sampled_from([{}, {"async": 0}, {"async": 5, "poll": 0}])
    what = st.one_of(
        merged(module, adhoc, in_background),
        merged(some({"tasks": _tasks | _yaml_list}), adhoc),
        some({"plays": _plays | _yaml_list}, gather_facts=st.just(False)),
        some({"playbook": st.just("hello.yml")}),
    )
    in_git = some({"project": st.just("git")}, ref=word, inventory_paths=_paths, vars_files=_paths)
    secret = {"secret_vars": some(token=_secret)} if with_secrets else {}
    options = some(
        credential=credential_choices(with_secrets),
        vars_text=one_or_several(_yaml_variables),
        extra_vars=variables,
        limit=_patterns,
        **dict.fromkeys(("tags", "skip_tags"), line | st.lists(line, max_size=2)),
        **dict.fromkeys(("name", "start_at_task"), line),
        **dict.fromkeys(("check", "diff", "become", "exclusive"), flag),
        **dict.fromkeys(("force_handlers", "flush_cache"), flag),
        keep_files=one_or_several(st.sampled_from(["*.csv", "out/**", "a b, c"])),
        become_user=word,
        connection=st.sampled_from(["local", "ansible.builtin.ssh"]),
        connect_timeout=st.integers(1, 90),
        **dict.fromkeys(SSH_ARGUMENTS, st.sampled_from(["", "-4", " -o 'A=b #c' "])),
        forks=st.integers(1, 5),
        verbosity=st.integers(0, 6),
        timeout=st.sampled_from([0.5, 600]),
        strategy=st.sampled_from(["linear", "free"]),
        **secret,
    )
    inventory = some(inventory=st.just("saved")) | inline_hosts(with_secrets)
    return merged(what, some(project=st.just("default")) | in_git, inventory, options)


_CHOICES = [80, "007", " a ", "b, c", 1.5]
ANSWERS = {
    "text": line | st.just(""),
    "textarea": text,
    "secret": _secret | st.just(""),
    "integer": st.integers(-5, 2**70),
    "number": st.integers(0, 5) | st.floats(-1e20, 1e20),
    "boolean": flag,
    "choice": st.sampled_from(_CHOICES),
    "choices": st.lists(st.sampled_from(_CHOICES), unique=True),
}


def question_of(kind):
    return {"name": kind, "type": kind} | ({"choices": _CHOICES} if "choice" in kind else {})


_questions = st.one_of(
    some({"name": st.just("plain")}, pattern=st.just(" ?.* "), min=st.just(0), required=flag),
    *(
        merged(st.just(question_of(kind)), some(default=answers, label=line, help=line))
        for kind, answers in ANSWERS.items()
    ),
)
_reference = some(
    {"lookup": st.just("file")}, terms=st.lists(line | st.just(""), max_size=2), options=variables
)
_secrets_by_name = st.dictionaries(st.sampled_from(["A", "b_1"]), _secret | _reference)

moments = st.sampled_from(["2090-01-31T22:00:00Z", "2090-10-29T02:30:05.250+02:00"])
_people = st.sampled_from(["ana", "@devs", "o'brien, j", "@/eu/ops", " a "])
_stage = st.just("stage")
_scheduled = some(
    {"template": st.just("asks"), "inventory": st.sampled_from(["saved", "other"])},
    limit=_patterns,
    **dict.fromkeys(("tags", "skip_tags"), line | st.lists(line, max_size=2)),
    **dict.fromkeys(("check", "diff"), flag),
    verbosity=st.integers(0, 6),
    ref=word,
    run_name=line,
)


@st.composite
def _steps(draw):
    names = draw(st.lists(line, min_size=1, max_size=4, unique=True))
    steps = []
    for index, name in enumerate(names):
        earlier = st.sampled_from(names[:index])
        order = some(needs=earlier | st.lists(earlier, min_size=1), when=_when) if index else some()
        order |= some({"needs": st.just([])}, when=st.just("always"))
        what = some({"template": st.sampled_from(["defaults", "bare"])}) | _scheduled
        step = draw(merged(order, what, some(extra_vars=some(**ANSWERS), approval=flag)))
        if any(each.get("when") == "failure" for each in steps) and step.get("when") != "failure":
            step["when"] = "always"
        steps.append({k: v for k, v in step.items() if k != "run_name"} | {"name": name})
    return steps


_when = st.sampled_from(["success", "failure", "always"])
PIPELINES = some(
    {"steps": _steps()},
    description=line,
    survey=st.lists(_questions, max_size=2, unique_by=lambda each: each["name"]),
    ask=st.just(["name"]),
    approval=flag,
)


def _with_choice_of_inventory(body):
    run = {name: value for name, value in body["run"].items() if name != "inventory_text"}
    choice = {"ask": [*body.get("ask", []), "inventory"], "inventories": ["saved", "other"]}
    return body | choice | {"run": run | {"inventory": "other"}}


THINGS = {
    "environments": some(
        members=st.dictionaries(
            _people, st.sampled_from(["viewer", "operator", "editor", "admin"])
        ),
        approvers=st.lists(_people, max_size=3),
        approval_timeout=st.sampled_from([1, 90, 7200, 86400, 366 * 86400]),
        dry_run_first=flag,
        frozen=some({"reason": line}, until=moments | st.just("2001-01-01T00:00:01Z")),
    ),
    "credentials": some(
        {"username": word | st.just("a b ")},
        **dict.fromkeys(("password", "become_password"), _secret | _reference | st.just("")),
        **dict.fromkeys(("become_method", "become_user"), word),
        **dict.fromkeys(("env", "vault_passwords"), _secrets_by_name),
        ssh_key=_reference,
        environment=_stage,
    ),
    "projects": some(
        {"git_url": st.just("file:///no/such.git")},
        ref=word,
        credential=credential_choices(True),
        directory=st.sampled_from([".", "a b/"]),
        python_requirements=word,
        strategy=st.sampled_from(["linear", "free"]),
    ),
    "inventories": merged(
        inline_hosts(True) | some({"project": st.just("git"), "path": _paths.filter(bool)}),
        some(credential=credential_choices(True), environment=_stage),
    ),
    "templates": some(
        {"run": run_requests(True)},
        description=line,
        survey=st.lists(_questions, max_size=4, unique_by=lambda each: each["name"]),
        ask=st.lists(st.sampled_from(["limit", "tags", "check", "name"]), unique=True),
        approval=flag,
        webhook=some({"secret": _secret}, **dict.fromkeys(("branches", "tags"), st.lists(line))),
    )
    .filter(
        lambda body: (
            not ("webhook" in body and any(q.get("required") for q in body.get("survey", [])))
        )
    )
    .flatmap(lambda body: st.sampled_from([body, _with_choice_of_inventory(body)])),
    "schedules": merged(
        some(
            {
                "template": st.sampled_from(["defaults", "bare"]),
                "cron": st.sampled_from(["@yearly", "0  3 1 JAN *"]),
            },
            timezone=st.sampled_from(["UTC", "Europe/Berlin"]),
            extra_vars=some(**ANSWERS),
            enabled=flag,
        ),
        some() | _scheduled,
    ),
    "notifications": some(
        {"url": st.just("http://127.0.0.1:9/never-sent")},
        secret=_secret,
        on=st.lists(st.sampled_from(["timeout", "failed", "successful"]), min_size=1, unique=True),
        templates=st.lists(st.sampled_from(["defaults", "bare"]), unique=True),
        include_output=flag,
        environment=_stage,
    ),
}
