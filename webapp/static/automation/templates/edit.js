// The form of a template: its survey's questions, and the project's playbooks.

import { playbooksOf } from "../../api.js";
import { h } from "../../dom.js";
import { showChosenParts } from "../../forms.js";

const form = document.getElementById("form");
const questions = document.getElementById("questions");
const [project, playbook] = [form.elements["run.project"], form.elements["run.playbook"]];

function addQuestion() {
  // Never a removed question's key, whose stored secret the new one would inherit.
  const key = `new${Date.now()}-${questions.children.length}`;
  const markup = document.getElementById("new-question").innerHTML;
  questions.insertAdjacentHTML("beforeend", markup.replaceAll("KEY", key));
  showChosenParts(form);
  form.elements[`${key}.name`].focus();
}

async function offerPlaybooks() {
  const name = project.value;
  const { items = [] } = await playbooksOf(name).catch(() => ({}));
  if (name === project.value) playbook.list.replaceChildren(...items.map((value) => h("option", { value })));
}

form.addEventListener("click", ({ target }) => {
  const question = target.closest(".question");
  if (target.dataset.question === "add") addQuestion();
  if (target.dataset.question === "remove") question.remove();
  if (target.dataset.question === "up") question.after(question.previousElementSibling);
});
project.addEventListener("change", offerPlaybooks);
playbook.addEventListener("focus", offerPlaybooks, { once: true });
