// What forms do beyond plain HTML: ask first, show parts by choice, and show errors in place.

import { csrfTokenOf, UNREACHABLE, useCsrfToken } from "./api.js";
import { h } from "./dom.js";
import { dropDraft } from "./drafts.js";
import { askToSignIn, leadsToSignIn } from "./sign-in.js";

// How long a form that has been sent ignores a second click, if no page comes.
const RESEND_AFTER = 15_000;

export function showChosenParts(form) {
  for (const part of form.querySelectorAll("[data-when]")) {
    const [name, values] = part.dataset.when.split("=");
    const field = form.elements[name];
    const value = field.type === "checkbox" ? String(field.checked) : field.value;
    part.hidden = !values.split(" ").includes(value);
  }
  for (const field of form.querySelectorAll("[data-when] :is(input, select, textarea)")) {
    field.disabled = Boolean(field.closest("[data-when][hidden]"));
  }
}

export function confirmed(question, label) {
  const dialog = h("dialog", { "aria-label": question }, h("article", {},
    h("p", {}, question),
    h("form", { method: "dialog", class: "actions" },
      h("button", { class: "quiet" }, "Go back"),
      h("button", { class: "danger", value: "yes" }, label))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/**
 * Post the form and take only its errors from the answer, so that files and secrets, which the
 * server never sends back, stay as they were typed. Returns the answer's page if it has no errors.
 */
export async function sendByScript(form, submitter, elsewhere, isRetry = false) {
  const buttons = [...form.querySelectorAll(":scope > .actions button")];
  const body = new FormData(form, submitter);
  for (const button of buttons) button.disabled = true;
  const address = elsewhere ?? submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  const response = await fetch(address, { method: "POST", body, headers: { "HX-Request": "true" } }).catch(() => null);
  const next = response?.headers.get("HX-Redirect");
  if (next && !leadsToSignIn(next)) {
    if (form.elements.seen_version) dropDraft(); // The saved thing has it all now.
    addEventListener("pageshow", () => buttons.forEach((button) => (button.disabled = false)));
    location.assign(next);
    return null;
  }
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  for (const button of buttons) button.disabled = false;
  if (next) {
    askToSignIn();
    document.getElementById("sign-in").scrollIntoView({ block: "center" });
    return null;
  }
  if (response?.status === 403 && csrfTokenOf(page) && !isRetry) {
    useCsrfToken(csrfTokenOf(page)); // The page may be from an earlier sign-in.
    return sendByScript(form, submitter, elsewhere, true);
  }
  for (const place of form.querySelectorAll("[data-errors]")) {
    place.replaceChildren(...(page.getElementById(place.id)?.children ?? []));
  }
  if (!response?.ok) {
    const message = page.getElementById("problem")?.textContent ?? UNREACHABLE;
    form.querySelector("[data-errors]").append(h("p", { class: "notice error" }, message));
  }
  return pointAtErrors(form) ? null : page;
}

/** A message names fields as the API does. */
function nameFieldsByLabel(form) {
  for (const code of form.querySelectorAll("[data-errors] code")) {
    const label = (form.elements.namedItem(code.textContent) ?? form.elements.namedItem(`run.${code.textContent}`))?.labels?.[0];
    if (label) code.replaceWith(`“${label.textContent.trim()}”`);
  }
}

/** For an answer that cannot be asked for again, such as a new token. */
function showInPlaceOfForm(form, answer) {
  dropDraft();
  form.replaceWith(answer);
  answer.focus();
}

export function pointAtErrors(form) {
  nameFieldsByLabel(form);
  const summary = form.querySelector("[data-errors]");
  let first;
  for (const place of form.querySelectorAll(".field > [data-errors]")) {
    const field = place.parentElement.querySelector("input, select, textarea");
    field?.removeAttribute("aria-invalid");
    if (!place.children.length) continue;
    if (!field || place.closest("[hidden]")) {
      summary.append(h("p", { class: "notice error" }, place.textContent));
      continue;
    }
    field.setAttribute("aria-invalid", "true");
    place.closest("details")?.setAttribute("open", "");
    first ??= field;
  }
  if (summary.children.length) first = summary;
  first?.focus();
  first?.scrollIntoView({ block: "center" });
  return Boolean(first);
}

document.addEventListener("change", ({ target }) => target.form && showChosenParts(target.form));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (form.dataset.confirm) {
    event.preventDefault();
    if (await confirmed(form.dataset.confirm, event.submitter?.textContent ?? "Yes")) {
      document.body.append(form); // A live part of the page may have dropped it meanwhile.
      form.hidden = true;
      form.submit();
    }
  } else if ("sentByScript" in form.dataset) {
    event.preventDefault();
    const page = await sendByScript(form, event.submitter);
    const answer = page?.querySelector("[data-replaces-form]");
    if (answer) showInPlaceOfForm(form, answer);
    else if (page) form.dispatchEvent(new CustomEvent("answered", { detail: page }));
  } else if (form.getAttribute("method") === "post") {
    // A double click must not start two runs.
    if (Date.now() - form.sentAt < RESEND_AFTER) event.preventDefault();
    else form.sentAt = Date.now();
  }
});

addEventListener("pageshow", () => {
  for (const form of document.forms) {
    form.sentAt = undefined;
    showChosenParts(form);
  }
});
for (const form of document.forms) {
  showChosenParts(form);
  if (form.matches(".form")) pointAtErrors(form);
}
