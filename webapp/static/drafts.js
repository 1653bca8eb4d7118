// What was typed into a form comes back on Back, Forward and a reload.
// It is kept in the tab's own history entry, without passwords, secrets and files.

import { debounced, h } from "./dom.js";

const form = document.querySelector("form.form");
const user = document.querySelector(".account > :first-child")?.textContent;
const SECRET = "[type=password], [type=file], textarea[autocomplete=off]";
// The version goes with the text, or old text could overwrite a newer change.
const KEPT = `[name]:not([type=hidden], button, ${SECRET}), [type=hidden][name=seen_version]`;
let isEdited = false;

export const hasDraft = () => isEdited;

const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const keptFields = () => [...form.querySelectorAll(KEPT)].filter((field) => !field.closest("[data-errors]"));

function chosenIn(field) {
  if (field.options) return [...field.selectedOptions].map((option) => option.value);
  return isTicked(field) && !field.checked ? [] : [field.value];
}

function keep() {
  if (!isEdited) return;
  const values = new Map();
  for (const field of keptFields()) values.set(field.name, [...(values.get(field.name) ?? []), ...chosenIn(field)]);
  const parts = [...form.querySelectorAll("[data-grows]")].map((part) => [part.id, part.innerHTML]);
  const isPartial = [...form.querySelectorAll(SECRET)].some((field) => field.value && !field.dataset.loaded);
  history.replaceState({ ...history.state, draft: { user, values, parts, isPartial } }, "");
}

export function dropDraft() {
  isEdited = false;
  history.replaceState({ ...history.state, draft: null }, "");
}

function discardDraft() {
  dropDraft();
  location.reload();
}

function restore({ values, parts, isPartial }, isReload) {
  for (const [id, markup] of parts) document.getElementById(id)?.replaceChildren(document.createRange().createContextualFragment(markup));
  for (const field of keptFields().filter(({ name }) => values.has(name))) {
    const [before, typed] = [String(chosenIn(field)), values.get(field.name)];
    if (field.options) {
      // A choice that is gone stays chosen, to be refused rather than replaced in silence.
      for (const value of typed) if (![...field.options].some((each) => each.value === value)) field.add(new Option(value));
      for (const option of field.options) option.selected = typed.includes(option.value);
    } else if (isTicked(field)) field.checked = typed.includes(field.value);
    else if (typed.length) field.value = typed.shift();
    if (String(chosenIn(field)) !== before) field.closest("details")?.setAttribute("open", "");
  }
  isEdited = true;
  if (isPartial || isReload) {
    const words = `What you typed is back${isPartial ? ", but not its passwords, secrets and files. Give those again" : ""}. `;
    const discard = h("button", { type: "button", class: "quiet small", onclick: discardDraft }, "Discard it");
    document.getElementById("notices").append(h("p", { class: `notice ${isPartial ? "warning" : ""}`, role: "status" }, words, discard));
  }
}

if (form) {
  const draft = history.state?.draft;
  const how = performance.getEntriesByType("navigation")[0]?.type;
  if (draft && how !== "navigate" && draft.user === user) restore(draft, how === "reload");
  else if (draft) dropDraft();

  const keepSoon = debounced(keep, 400);
  const noteEdit = () => {
    isEdited = true;
    keepSoon();
  };
  form.addEventListener("input", noteEdit);
  for (const part of form.querySelectorAll("[data-grows]")) new MutationObserver(noteEdit).observe(part, { childList: true });
  addEventListener("beforeunload", keep);
}
