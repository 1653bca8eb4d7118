from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.automation.launching import new_run_form
from webapp.automation.launching.launch import launch
from webapp.automation.launching.launch_form import launch_fields, to_launch
from webapp.automation.launching.outlook import inventory_choices, launch_outlook, new_run_outlook
from webapp.automation.launching.preview import preview_request
from webapp.automation.launching.rerun import RerunIn, rerun
from webapp.automation.launching.retargeting import (
    Retargeted,
    require_same_steps,
    require_same_target,
)
from webapp.automation.templates.answer_form import questions_of
from webapp.automation.templates.store import templates
from webapp.core.problems import Problem
from webapp.core.reading.fields import validate
from webapp.core.web.bodies import uploaded_name
from webapp.core.web.forms import Form, form_page
from webapp.core.web.permissions import Permission, current_actor, requires
from webapp.runs.control import require_control
from webapp.runs.enqueue import Origin
from webapp.runs.find import get_run
from webapp.runs.models import Run, Trigger
from webapp.runs.page_action import act_on_run

pages = Blueprint("launching", __name__)
pages.context_processor(
    lambda: {"launch_outlook": launch_outlook, "new_run_outlook": new_run_outlook}
)


@pages.route("/runs/new", methods=["GET", "POST"])
@requires(Permission.RUN_ANYTHING)
def new() -> ResponseReturnValue:
    def start(form: Form) -> str:
        origin = Origin(current_actor(), Trigger.WEB, uploaded_file=uploaded_name("plays_file"))
        return url_for("runs.show", run_id=launch(new_run_form.to_launch(form), origin).id)

    return form_page(
        "automation/launching/new.html",
        start,
        new_run_form.first_fields(),
        **new_run_form.choices(),
    )


@pages.post("/runs/new/curl")
@requires(Permission.RUN_ANYTHING)
def curl() -> str:
    form, command = Form(new_run_form.first_fields()), None
    try:
        command = new_run_form.as_curl(new_run_form.to_request(form))
    except Problem as problem:
        form.refuse(problem)
    return render_template(
        "automation/launching/new.html", form=form, curl=command, **new_run_form.choices()
    )


@pages.post("/runs/new/hosts")
@requires(Permission.RUN_ANYTHING)
def matching_hosts() -> str:
    form, hosts, why_not = Form(new_run_form.first_fields()), [], None
    try:
        hosts = list(preview_request(new_run_form.to_preview(form), current_actor()).hosts)
    except Problem as problem:
        why_not = problem.errors[0].message if problem.errors else problem.detail
    return render_template("automation/launching/_matching.html", hosts=hosts, why_not=why_not)


@pages.get("/runs/new/outlook")
@requires(Permission.RUN_ANYTHING)
def outlook_of_new() -> str:
    outlook = new_run_outlook(Form(request.args.to_dict()))
    return render_template("automation/launching/_outlook.html", outlook=outlook)


@pages.get("/templates/<name>/outlook")
@requires(Permission.LAUNCH_TEMPLATES)
def outlook_of_template(name: str) -> str:
    outlook = launch_outlook(templates.get(name), Form(request.args.to_dict()))
    return render_template("automation/launching/_outlook.html", outlook=outlook)


@pages.post("/runs/<int:run_id>/rerun")
@requires(Permission.CONTROL_OWN_RUNS)
def run_again(run_id: int) -> ResponseReturnValue:
    form, origin = Form(), Origin(current_actor(), Trigger.WEB)
    changes = validate(RerunIn, form.filled("only"))

    def start(run: Run) -> Run:
        accepted = form.chosen("accepted")
        require_control(run, origin.by)
        require_same_steps(run, accepted)
        return rerun(run, changes, origin, lambda plan: require_same_target(run, plan, accepted))

    try:
        return act_on_run(run_id, start)
    except Retargeted as found:
        shown = {"run": get_run(run_id), "changes": found.changes, "only": changes.only}
        return render_template("automation/launching/run_elsewhere.html", **shown)


@pages.route("/templates/<name>/launch", methods=["GET", "POST"], endpoint="launch")
@requires(Permission.LAUNCH_TEMPLATES)
def launch_template(name: str) -> ResponseReturnValue:
    template = templates.get(name)
    choices = inventory_choices(template, Permission.LAUNCH_TEMPLATES)

    def start(form: Form) -> str:
        run = launch(to_launch(form, name, template.seen), Origin(current_actor(), Trigger.WEB))
        return url_for("runs.show", run_id=run.id)

    return form_page(
        "automation/launching/launch.html",
        start,
        launch_fields(template.seen, list(choices)),
        choices=choices,
        may_schedule=any(
            current_actor().can(Permission.EDIT_THINGS, each) for each in template.environments
        ),
        template=template,
        asked=questions_of(template.seen, with_defaults=True),
    )
