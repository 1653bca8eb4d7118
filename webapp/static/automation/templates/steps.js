// The steps in a pipeline's form. A step needs others by their keys, which no edit changes.

import { UNREACHABLE } from "../../api.js";
import { h } from "../../dom.js";
import { showChosenParts } from "../../forms.js";

const form = document.getElementById("form");
const list = document.getElementById("steps");
const field = (step, name) => step.querySelector(`[name="${step.dataset.key}.${name}"]`);
const nameOf = (step) => field(step, "name").value.trim() || "a step with no name";
const needsOf = (step) => [...step.querySelectorAll(".needs fieldset :checked")].map((box) => box.value);
const EDGES = { success: "succeeds", failure: "fails", always: "ends", member: "is in its group" };
const isRollback = (step) => field(step, "when").value === "failure";

/** Offer each step all the others, by their present names. */
function showNeeds(step, needs = needsOf(step)) {
  const others = [...list.children].filter((each) => each !== step);
  step.querySelector(".needs fieldset > div").replaceChildren(...others.map((each) => {
    const { key } = each.dataset;
    return h("label", {}, h("input", { type: "checkbox", name: `${step.dataset.key}.needs`, value: key, checked: needs.includes(key) }), ` ${nameOf(each)}`);
  }));
  sumUpNeeds(step);
}

function sumUpNeeds(step) {
  const names = [...step.querySelectorAll(".needs fieldset :checked")].map((box) => box.parentElement.textContent.trim());
  step.querySelector(".needs summary span").textContent = names.join(", ") || "nothing, so it starts at once";
}

function showEdges(step) {
  if (field(step, "when").value !== "edges") return;
  const name = `${step.dataset.key}.edges`;
  const chosen = [...step.querySelectorAll(".edges fieldset :checked")].map((each) => each.value);
  const others = [...list.children].filter((each) => each !== step);
  step.querySelector(".edges fieldset > div").replaceChildren(...others.map((each) => {
    const options = Object.entries(EDGES).map(([on, words]) => [`${each.dataset.key}:${on}`, words]);
    return h("label", {}, nameOf(each), h("select", { name }, h("option", { value: "" }, "does not matter"),
      options.map(([value, words]) => h("option", { value, selected: chosen.includes(value) }, words))));
  }));
}

function showAllNeeds() {
  for (const step of list.children) {
    showNeeds(step);
    showEdges(step);
  }
}

function warn(step, text) {
  step.querySelector(":scope > .notice")?.remove();
  if (text) step.querySelector(".needs").before(h("p", { class: "notice warning", role: "status" }, text));
}

function add() {
  // Never a removed step's key, whose stored secrets the new one would inherit.
  const key = `new${Date.now()}-${list.children.length}`;
  const last = [...list.children].findLast((step) => !isRollback(step));
  list.insertAdjacentHTML("beforeend", document.getElementById("new-step").innerHTML.replaceAll("STEP-KEY", key));
  showAllNeeds();
  showNeeds(list.lastElementChild, [last?.dataset.key]);
  showChosenParts(form);
  field(list.lastElementChild, "template").focus();
}

/** Those that needed it take over what it needed, or they would start too early. */
function remove(step) {
  const { key } = step.dataset;
  for (const other of [...list.children].filter((each) => needsOf(each).includes(key))) {
    showNeeds(other, [...needsOf(other), ...needsOf(step)]);
    warn(other, `This step needed ${nameOf(step)}, which you removed. Check what it needs now.`);
  }
  for (const other of list.children) {
    if (other.querySelector(`.edges :checked[value^="${key}:"]`)) warn(other, `This step had an edge from ${nameOf(step)}, which you removed.`);
  }
  const next = step.nextElementSibling;
  step.remove();
  showAllNeeds();
  (next ? field(next, "template") : form.querySelector("[data-step=add]")).focus();
}

/** Two steps that run one after the other change places in that order too. */
function swapNeeds(upper, lower) {
  const [above, below] = [upper, lower].map((step) => step.dataset.key);
  const isBesideRollback = isRollback(upper) && needsOf(upper).some((key) => needsOf(lower).includes(key));
  if (!needsOf(lower).includes(above) && !isBesideRollback) return;
  const earlier = [...needsOf(upper), ...needsOf(lower).filter((key) => key !== above)];
  if (!isRollback(upper) && !isRollback(lower)) {
    for (const step of list.children) showNeeds(step, needsOf(step).map((key) => (key === below ? above : key)));
  }
  showNeeds(lower, earlier);
  if (!isRollback(lower)) showNeeds(upper, [below]);
}

/** Its neighbour moves, so that the button keeps the focus if it is still shown. */
function move(step, button) {
  const isUp = button.dataset.step === "up";
  const other = isUp ? step.previousElementSibling : step.nextElementSibling;
  swapNeeds(...(isUp ? [other, step] : [step, other]));
  step[isUp ? "after" : "before"](other);
  for (const each of [step, other].filter((one) => isRollback(one) && !needsOf(one).length)) {
    showNeeds(each, [each.previousElementSibling?.dataset.key]);
  }
  showAllNeeds();
  (button.offsetParent ? button : field(step, "template")).focus();
  step.scrollIntoView({ block: "nearest" });
}

async function askFor(step, template) {
  const query = new URLSearchParams({ key: step.dataset.key, template });
  const response = await fetch(`${list.dataset.fields}&${query}`, { redirect: "error" }).catch(() => null);
  const markup = response?.ok ? await response.text() : null;
  if (field(step, "template").value !== template) return;
  warn(step, markup === null && `What ${template} asks for could not be read. ${UNREACHABLE}`);
  if (markup === null) return;
  const place = step.querySelector(".step-input");
  // What was typed for one template comes back with it.
  (step.typed ??= new Map()).set(place.dataset.template, [...place.childNodes]);
  place.dataset.template = template;
  place.replaceChildren(...(step.typed.get(template) ?? [document.createRange().createContextualFragment(markup)]));
}

function suggestName(step, template) {
  const name = field(step, "name");
  if (name.value && name.value !== name.dataset.suggested) return;
  const taken = [...list.children].filter((each) => each !== step).map(nameOf);
  name.value = template;
  for (let number = 2; taken.includes(name.value); number++) name.value = `${template} ${number}`;
  name.dataset.suggested = name.value;
  showAllNeeds();
}

form.addEventListener("click", ({ target }) => {
  ({ add, remove, up: move, down: move })[target.dataset.step]?.(target.closest(".step-fields"), target);
});
list.addEventListener("input", ({ target }) => {
  const step = target.closest(".step-fields");
  if (target === field(step, "name")) showAllNeeds();
  if (target === field(step, "when")) showEdges(step);
  if (target.closest(".needs")) sumUpNeeds(step);
  if (target !== field(step, "template")) return;
  suggestName(step, target.value);
  askFor(step, target.value);
});
showAllNeeds();
if (!list.children.length && form.elements.what.value === "steps") {
  add();
  form.elements.namedItem("name")?.focus();
}
