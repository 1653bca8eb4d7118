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

  /** `text` is what to mark in it, and scroll to. */
  async open(seq, text) {
    const request = (this.#wanted = {});
    this.content.replaceChildren(h("p", { "aria-busy": "true" }, "Loading…"));
    if (!this.dialog.open) this.dialog.showModal();
    const response = await fetch(`${this.address}/results/${seq}?${new URLSearchParams({ q: text })}`).catch(() => null);
    if (response?.redirected) return location.reload(); // Signed out.
    const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
    if (request !== this.#wanted) return;
    const problem = page.getElementById("problem")?.textContent ?? UNREACHABLE;
    this.content.replaceChildren(...(response?.ok ? page.body.children : [h("p", { class: "notice error" }, problem)]));
    if (text && response?.ok) this.#showMark(text);
  }

  #showMark(text) {
    // What was printed comes before the raw result, and an item's raw result before the whole loop's.
    const mark = ["pre:not(.raw) mark", "pre mark", "mark"].map((each) => this.content.querySelector(each)).find(Boolean);
    if (!mark) return this.content.querySelector("dl").after(h("p", { class: "notice" }, `This result does not hold “${text}”. The log may.`));
    for (let part = mark; (part = part.parentElement.closest("details")); ) part.open = true;
    mark.scrollIntoView({ block: "center" });
  }

  close() {
    this.dialog.close();
  }
}
