// The credential form's secrets from a store: adding one, removing one, and the Test button.

import { h } from "../../dom.js";
import { sendByScript } from "../../forms.js";

const stores = document.getElementById("stores");
const outcome = document.getElementById("test-outcome");

const actions = {
  add() {
    const blank = document.getElementById("new-store").innerHTML;
    stores.insertAdjacentHTML("beforeend", blank.replaceAll("KEY", `n${Date.now()}`));
    stores.lastElementChild.querySelector("input:not([type=hidden])").focus();
  },
  remove(button) {
    button.closest("fieldset").remove();
    outcome.replaceChildren();
  },
  // Not a submit button, which Enter in any field would press in place of Save.
  async test(button) {
    outcome.replaceChildren(h("p", { class: "notice" }, "Asking the stores…"));
    button.disabled = true;
    await sendByScript(button.form, null, button.dataset.address);
    button.disabled = false;
  },
};

document.addEventListener("click", ({ target }) => actions[target.dataset.store]?.(target));
document.addEventListener("input", () => outcome.replaceChildren());
