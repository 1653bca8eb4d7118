// The panel that shows one result.

import { UNREACHABLE } from "../api.js";
import { h } from "../dom.js";

export class ResultPanel {
  #wanted;

  constructor(dialog, address, onClose) {
    Object.assign(this, { dialog, address, content: dialog.querySelector("article > div") });
    dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
    dialog.addEventListener("close", () => dialog.open || onClose());
  }

  async open(seq) {
    this.#wanted = seq;
    this.content.replaceChildren(h("p", { "aria-busy": "true" }, "Loading…"));
    if (!this.dialog.open) this.dialog.showModal();
    const response = await fetch(`${this.address}/results/${seq}`).catch(() => null);
    if (response?.redirected) return location.reload(); // Signed out.
    const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
    if (seq !== this.#wanted) return;
    const problem = page.getElementById("problem")?.textContent ?? UNREACHABLE;
    this.content.replaceChildren(...(response?.ok ? page.body.children : [h("p", { class: "notice error" }, problem)]));
  }

  close() {
    this.dialog.close();
  }
}
