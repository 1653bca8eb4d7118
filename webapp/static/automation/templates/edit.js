// The form of a template: its survey's questions, and the project's playbooks.

import { h } from "../../dom.js";
import { showChosenParts } from "../../forms.js";
import { offer, pathsIn } from "../../resources/projects/project_paths.js";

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
  const { paths } = await pathsIn(name, "playbooks");
  if (name === project.value) playbook.list.replaceChildren(...paths.map((value) => h("option", { value })));
}

form.addEventListener("click", ({ target }) => {
  const question = target.closest(".question");
  if (target.dataset.question === "add") addQuestion();
  if (target.dataset.question === "remove") question.remove();
  if (target.dataset.question === "up") question.after(question.previousElementSibling);
});
// A default that has become a secret has a field of its own.
questions.addEventListener("input", ({ target }) => {
  const [, key] = target.name.match(/^(.*)\.type$/) ?? [];
  if (!key) return;
  const [plain, secret] = [form.elements[`${key}.default`], form.elements[`${key}.secret_default`]];
  if (target.value === "secret" && plain.value) secret.value = plain.value;
  else if (target.value !== "secret" && secret.value) [plain.value, secret.value] = [secret.value, ""];
});
const offerInventories = () => offer(form.elements["run.inventory_paths"], project, "inventories");
form.elements["run.inventory_paths"].addEventListener("focus", offerInventories);
project.addEventListener("change", offerPlaybooks);
playbook.addEventListener("focus", offerPlaybooks, { once: true });
