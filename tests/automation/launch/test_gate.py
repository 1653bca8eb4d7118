"""Whatever happens in whatever order, the gate keeps the rules of order and of rights."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from webapp.accounts.environments.schema import EnvironmentIn, Freeze
from webapp.automation.launch.gate import (
    Action,
    Outdated,
    Request,
    Stage,
    as_launched,
    gate,
    would_overtake,
)
from webapp.core.web.permissions import Actor, Role, Standing
from webapp.rundir.vocabulary import DROPPED, Reason

ANA = Actor("ana", Role.VIEWER, 1, standings=(Standing("prod", Role.OPERATOR, False),))
UNSTARTED = (Stage.UNDECIDED, Stage.QUEUED)
HOSTS = st.frozensets(st.sampled_from("abc"), min_size=1)
LAUNCH = {
    "hosts": HOSTS,
    "tags": st.sampled_from(["", "", "config"]),
    "template": st.sampled_from(["deploy", "deploy", "deploy", "add-user"]),
    "later": st.sampled_from([False, False, True]),
}
ONE = st.integers(0, 20)


def pick(items, number):
    return items[number % len(items)] if items else None


@seed(30)
class Server(RuleBasedStateMachine):
    """Stands in for the database and the engine."""

    def __init__(self):
        super().__init__()
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.environment, self.people = EnvironmentIn(), {1: ANA}
        self.runs, self.true_hosts, self.known = {}, {}, set()
        self.changes, self.edits, self.builds, self.started = [], [], [], []
        self.asked = self.head = 0

    @property
    def world(self):
        """Hypothesis has its own use for the name `rules`."""
        names = ("now", "user", "anyone_may_decide", "unended", "started_after", "hosts")
        own = {name: getattr(self, name) for name in (*names, "is_newer", "outdated")}
        return SimpleNamespace(rules=lambda _name: self.environment, **own)

    def user(self, user_id):
        return self.people.get(user_id)

    def anyone_may_decide(self, _environments, _other_than):
        return True

    def unended(self, request):
        related = (each for each in self.runs.values() if each.lines & request.lines)
        return [each for each in related if each.stage is not Stage.ENDED]

    def started_after(self, request):
        related = (each for each in self.runs.values() if each.lines & request.lines)
        return [each for each in related if each.started_at and each.age > request.age]

    def hosts(self, request):
        is_known = request.id in self.known or (request.started_at and request.stage is Stage.ENDED)
        return self.true_hosts[request.id] if is_known else None

    def is_newer(self, _project, commit, than):
        return int(commit) > int(than)

    def outdated(self, dry_run_id, _hosts=None):
        since = self.runs[dry_run_id].started_at
        if any(time > since for time in self.edits):
            return Outdated("Edited.")
        hosts = self.true_hosts[dry_run_id]
        by = [each for time, each in self.changes if time > since and self.true_hosts[each] & hosts]
        return Outdated("Changed.", self.runs[by[-1]]) if by else None

    def tick(self):
        self.now += timedelta(seconds=1)
        self.asked += 1
        return self.asked

    def among(self, *stages):
        return [each for each in self.runs.values() if each.stage in stages]

    def change(self, run, **fields):
        self.runs[run.id] = replace(self.runs[run.id], **fields)

    def ask(self, hosts, tags="", template="deploy", later=False, **more):
        own = {"user": "ana", "user_id": 1, "commit": str(self.head), "created_at": self.now}
        own |= {"not_before": self.now + timedelta(hours=1) if later else None}
        own |= {"line": None if template == "add-user" else template}
        request = Request(
            environments=["prod"], template=template, project="app", tasks=tags, **own | more
        )
        return self.store(as_launched(request, self.world), hosts)

    def store(self, request, hosts):
        verdict, number = gate(request, self.world), self.tick()
        if verdict.action is Action.REFUSE:
            assert verdict.cause
            return None
        stage = Stage.UNDECIDED if verdict.reason is Reason.APPROVAL else Stage.QUEUED
        self.runs[number] = replace(request, id=number, age=min(number, request.age), stage=stage)
        self.true_hosts[number] = hosts
        return self.runs[number]

    def follow(self, run, **fields):
        fresh = {"id": Request.id, "stage": Stage.NEW, "started_at": None, "is_approved": False}
        return self.store(
            replace(run, created_at=self.now, **fresh | fields), self.true_hosts[run.id]
        )

    @initialize(approvers=st.booleans(), first=st.booleans())
    def set_up(self, approvers, first):
        self.environment = EnvironmentIn(approvers=["ben"] * approvers, dry_run_first=first)

    @rule(**LAUNCH, is_check=st.sampled_from([False, False, False, True]))
    def launch(self, **fields):
        self.ask(**fields)

    @rule(hosts=HOSTS)
    def push(self, hosts):
        self.head += 1
        self.ask(hosts, user_id=None)

    @rule(hosts=HOSTS, has_new_commit=st.booleans())
    def fire_a_schedule(self, hosts, has_new_commit):
        self.head += has_new_commit
        self.ask(hosts, user_id=None, is_scheduled=True)

    @rule(hosts=HOSTS)
    def start_a_build(self, hosts):
        self.builds.append((self.tick(), hosts, str(self.head)))

    @precondition(lambda self: self.builds)
    @rule(number=ONE)
    def finish_a_build(self, number):
        age, hosts, commit = self.builds.pop(number % len(self.builds))
        self.ask(hosts, age=age, commit=commit, pipeline="release", is_step=True)

    @precondition(lambda self: self.among(Stage.UNDECIDED))
    @rule(number=ONE)
    def approve(self, number):
        run = pick(self.among(Stage.UNDECIDED), number)
        if gate(run, self.world).action is Action.WAIT:
            self.change(run, stage=Stage.QUEUED, is_approved=True)
            self.look()

    @precondition(lambda self: self.among(*UNSTARTED))
    @rule(number=ONE)
    def cancel(self, number):
        self.change(pick(self.among(*UNSTARTED), number), stage=Stage.ENDED)

    @precondition(lambda self: self.among(Stage.RUNNING))
    @rule(number=ONE, fails=st.booleans())
    def finish(self, number, fails):
        run = pick(self.among(Stage.RUNNING), number)
        self.tick()
        self.change(run, stage=Stage.ENDED)
        if not run.is_check:
            self.changes.append((self.now, run.id))
        if run.apply_pending and not fails:
            self.follow(run, is_check=False, apply_pending=False, applies=run.id)
        elif fails and run.is_step and not (run.is_check or run.is_rollback):
            undo = {"template": "undo", "line": "undo", "undoes": ["deploy"], "applies": None}
            undo |= {"undoes_since": run.started_at, "is_approved": run.is_approved}
            self.follow(run, is_rollback=True, **undo)

    @rule(what=st.sampled_from(["freeze", "leave", "edit", "hour", "restart", "approvers"]))
    def something_else(self, what):
        self.tick()
        if what == "freeze":
            self.environment.frozen = None if self.environment.frozen else Freeze(reason="Sale")
        elif what == "leave":
            self.people = {} if self.people else {1: ANA}
        elif what == "approvers":
            self.environment.approvers = [] if self.environment.approvers else ["ben"]
        elif what == "edit":
            self.edits.append(self.now)
        elif what == "hour":
            self.now += timedelta(hours=1)
        else:
            self.known.clear()

    @rule(newest_first=st.booleans())
    def wake_the_engine(self, newest_first):
        self.look(newest_first)

    def look(self, newest_first=False):
        """As the engine does, though in any order. Returns whether anything came of it."""
        before = dict(self.runs), set(self.known)
        for run in self.among(*UNSTARTED)[:: -1 if newest_first else 1]:
            verdict = gate(run, self.world)
            self.known |= {each.id for each in verdict.unknown}
            if verdict.action is Action.START:
                self.check_start(run)
                self.tick()
                self.change(run, stage=Stage.RUNNING, started_at=self.now)
                self.started.append(self.runs[run.id])
            elif verdict.action is Action.WAIT:
                self.check_wait(run, verdict)
            else:
                self.check_end(run, verdict)
                self.change(run, stage=Stage.ENDED)
                if verdict.action is Action.RENEW:
                    self.follow(run, is_check=True, apply_pending=True, applies=None)
        return before != (self.runs, self.known)

    def meet(self, one, other):
        is_ordered = not (
            one.is_check or other.is_check or "add-user" in (one.template, other.template)
        )
        of_one_thing = one.template == other.template or (one.is_step and other.is_step)
        is_undoing = one.is_rollback or other.is_rollback
        shared = self.true_hosts[one.id] & self.true_hosts[other.id]
        return one.id != other.id and is_ordered and shared and (of_one_thing or is_undoing)

    def has_overtaken(self, newer, older):
        is_as_wide = newer.tasks in ("", older.tasks) or newer.template != older.template
        by_the_clock = newer.is_scheduled and not older.is_scheduled
        has_a_right = not by_the_clock or int(newer.commit) > int(older.commit)
        is_since = not older.is_rollback or newer.started_at >= older.undoes_since
        is_later = newer.age > older.age and self.meet(newer, older)
        return is_later and is_as_wide and has_a_right and is_since

    def check_start(self, run):
        assert not any(self.has_overtaken(each, run) for each in self.started)
        assert run.not_before is None or run.not_before <= self.now
        if not run.is_rollback:
            assert run.user_id is None or self.people
            assert run.is_check or not self.environment.frozen
        if not run.is_approved and (self.environment.approvers or self.environment.dry_run_first):
            assert run.is_check and self.environment.dry_run_first
        assert not (run.applies and self.outdated(run.applies))

    def check_wait(self, run, verdict):
        if run.is_rollback:
            assert verdict.reason is not Reason.FROZEN
            assert not (run.is_approved and verdict.reason is Reason.APPROVAL)
        if verdict.reason is Reason.EARLIER_RUN and not verdict.unknown:
            other = self.runs[verdict.other]
            assert self.meet(run, other)
            assert other.stage is Stage.RUNNING or (
                other.stage is Stage.QUEUED and other.age <= run.age
            )

    def check_end(self, run, verdict):
        assert verdict.reason in DROPPED and verdict.cause
        if verdict.reason is Reason.SUPERSEDED:
            assert self.has_overtaken(self.runs[verdict.other], run)
        elif verdict.reason is Reason.LAUNCHER_GONE:
            assert not self.people and not run.is_rollback
        elif verdict.action is Action.REFUSE and verdict.cause.startswith("Changed."):
            assert not self.meet(run, self.outdated(run.applies).by)

    @invariant()
    def no_two_overlap(self):
        running = self.among(Stage.RUNNING)
        pairs = ((one, other) for one in running for other in running if self.meet(one, other))
        assert all(a.age == b.age and a.template != b.template for a, b in pairs)

    @invariant()
    def a_launch_warns_of_all_that_it_could_supersede(self):
        coming = Request(created_at=self.now, template="deploy", line="deploy")
        warned = {each.id for each in would_overtake(coming, self.world)}
        waiting = (each for each in self.among(Stage.UNDECIDED) if "deploy" in each.lines)
        assert warned >= {each.id for each in waiting}

    def teardown(self):
        """No overtaken request lingers, and with all approved, none waits for ever."""
        self.known |= {each.id for each in self.among(Stage.RUNNING)}
        while self.look():
            # A run tells its hosts as its first play begins.
            self.known |= {each.id for each in self.among(Stage.RUNNING)}
        for run in self.among(*UNSTARTED):
            assert not any(self.has_overtaken(each, run) for each in self.started)
        self.environment.frozen = None
        self.now += timedelta(hours=1)
        for _ in range(20 * len(self.runs)):
            if self.among(Stage.RUNNING):
                self.finish(0, fails=False)
            elif not self.look() and self.among(Stage.UNDECIDED):
                self.approve(0)
        assert self.among(*UNSTARTED, Stage.RUNNING) == []


TestGate = Server.TestCase
TestGate.settings = settings(
    max_examples=150,
    stateful_step_count=40,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    report_multiple_bugs=False,
)
