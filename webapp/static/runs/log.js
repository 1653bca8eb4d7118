// The log, as a terminal would show it.

import { debounced, h } from "../dom.js";
import { paint } from "./ansi.js";
import { keepChildren, lastAtMost, range } from "./windowing.js";

const ROW = 20;
const GUTTER = 84;
const MARGIN = 200;
// Browsers cannot make an element much taller. A longer log scrolls faster instead.
const TALLEST = 8_000_000;

export class Log {
  /** The indexes of the lines that are not folded away, and where each one starts. */
  #shown = [];
  #tops = [0];
  #laidOut = 0;
  #columns = 0;
  #folded = new Set();
  #search = { text: "", matches: [], searched: 0, at: -1 };
  #marked;
  #lastTop = 0;

  constructor(section, model, isLive) {
    this.lines = model.lines;
    this.port = section.querySelector(".log");
    this.sheet = this.port.firstElementChild;
    this.window = this.sheet.firstElementChild;
    this.box = section.querySelector("[type=search]");
    this.tally = section.querySelector("output");
    this.follow = section.querySelector("[name=follow]");
    this.foldAll = section.querySelector("[name=fold]");
    this.follow.checked = isLive;

    this.port.addEventListener("scroll", () => this.#scrolled());
    this.follow.addEventListener("change", () => this.draw());
    this.foldAll.addEventListener("click", () => this.#foldEverything());
    this.box.addEventListener("input", debounced(() => this.#step(0), 150));
    this.box.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && this.#step(shiftKey ? -1 : 1));
    section.querySelector("[name=next]").addEventListener("click", () => this.#step(1));
    section.querySelector("[name=previous]").addEventListener("click", () => this.#step(-1));
    new ResizeObserver(() => this.port.clientWidth && requestAnimationFrame(() => this.draw())).observe(this.port);
  }

  draw() {
    // The reader may have scrolled since the last scroll event.
    this.#noteScroll();
    this.#layOut();
    this.#findMore();
    if (this.follow.checked) this.#scrollTo(Infinity);
    this.#drawWindow();
    if (this.follow.checked) this.#scrollTo(Infinity); // Wide characters can make lines taller than reckoned.
  }

  /** Unfold a line, bring it to the middle and mark it. */
  reveal(index) {
    this.follow.checked = false;
    this.#marked = index;
    if (this.#folded.delete(this.lines.all[index].section)) this.#laidOut = 0;
    this.#layOut();
    const top = this.#tops[lastAtMost(this.#shown, index)];
    const { scrollTop, clientHeight } = this.port;
    const seen = scrollTop * this.#speed();
    if (top < seen || top > seen + clientHeight - 2 * ROW) this.#scrollTo((top - clientHeight / 3) / this.#speed());
    this.#drawWindow();
  }

  #scrollTo(top) {
    this.port.scrollTop = Math.min(top, this.port.scrollHeight);
    this.#lastTop = this.port.scrollTop;
  }

  #noteScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.port;
    if (scrollTop < this.#lastTop && scrollTop + clientHeight < scrollHeight - 2) this.follow.checked = false;
    this.#lastTop = scrollTop;
  }

  #scrolled() {
    this.#noteScroll();
    this.#drawWindow();
  }

  #speed() {
    const [total, seen] = [this.#tops.at(-1), this.port.clientHeight];
    return total > TALLEST ? (total - seen) / (TALLEST - seen) : 1;
  }

  #layOut() {
    const columns = Math.max(10, Math.floor((this.port.clientWidth - GUTTER - 8) / this.#characterWidth()));
    if (columns !== this.#columns) [this.#columns, this.#laidOut] = [columns, 0];
    const kept = this.#laidOut ? lastAtMost(this.#shown, this.#laidOut - 1) + 1 : 0;
    [this.#shown.length, this.#tops.length] = [kept, kept + 1];
    const { all } = this.lines;
    for (let index = this.#laidOut, top = this.#tops[kept]; index < all.length; index++) {
      const { section, plain } = all[index];
      if (this.#folded.has(section) && section.heading !== index) continue;
      this.#shown.push(index);
      this.#tops.push((top += ROW * (Math.ceil(plain.length / columns) || 1)));
    }
    this.#laidOut = this.lines.settled;
    this.sheet.style.height = `${Math.min(TALLEST, this.#tops.at(-1))}px`;
  }

  #characterWidth() {
    if (!this.width) {
      const probe = this.sheet.appendChild(h("span", { style: { position: "absolute", whiteSpace: "pre" } }, "0".repeat(100)));
      this.width = probe.getBoundingClientRect().width / 100;
      probe.remove();
    }
    return this.width;
  }

  #drawWindow() {
    const { scrollTop, clientHeight } = this.port;
    const top = scrollTop * this.#speed();
    const [first, last] = [top - MARGIN, top + clientHeight + MARGIN].map((y) => lastAtMost(this.#tops, y));
    const positions = range(first, last + 1, this.#shown.length);
    const indexes = positions.map((position) => this.#shown[position]);
    const keys = indexes.map((index) => `${index} ${this.lines.all[index].text.length} ${this.#search.text}`);
    keepChildren(this.window, keys, (at) => this.#line(indexes[at])).forEach((element, at) => {
      element.classList.toggle("marked", indexes[at] === this.#marked);
      element.querySelector("button")?.setAttribute("aria-expanded", !this.#folded.has(this.lines.all[indexes[at]].section));
    });
    this.window.style.top = `${scrollTop - top + (this.#tops[positions[0]] ?? 0)}px`;
  }

  #line(index) {
    const { text, plain, number, section } = this.lines.all[index];
    const wanted = this.#search.text;
    const marks = [];
    for (let at = 0, lower = plain.toLowerCase(); wanted && (at = lower.indexOf(wanted, at)) >= 0; ) {
      marks.push([at, (at += wanted.length)]);
    }
    const isHeading = section?.heading === index;
    return h("div", { class: isHeading ? "line heading-line" : "line" },
      this.lines.all[index - 1]?.number !== number && h("a", { href: `#L${number}`, tabindex: -1, "aria-label": `Line ${number}`, "data-number": number }),
      isHeading && h("button", { type: "button", "aria-label": `Fold ${plain.replace(/ \*+$/, "")}`, onclick: () => this.#fold(section) }),
      paint(text, marks));
  }

  #fold(section) {
    if (!this.#folded.delete(section)) this.#folded.add(section);
    this.follow.checked = false;
    this.#laidOut = 0;
    this.draw();
  }

  #foldEverything() {
    const isFolding = this.foldAll.textContent === "Fold all";
    this.#folded = new Set();
    for (const { section } of this.lines.all) if (isFolding && section?.type === "task") this.#folded.add(section);
    this.foldAll.textContent = isFolding ? "Unfold all" : "Fold all";
    this.#laidOut = 0;
    this.draw();
  }

  #findMore() {
    const search = this.#search;
    if (search.text) {
      search.matches = search.matches.filter((index) => index < search.searched)
        .concat(this.lines.find(search.text, search.searched, this.lines.all.length));
      search.searched = this.lines.settled;
    }
    const place = `${(search.at + 1).toLocaleString()} of ${search.matches.length.toLocaleString()}`;
    this.tally.value = search.matches.length ? place : search.text && "No match";
  }

  #step(by) {
    const text = this.box.value.toLowerCase();
    if (text !== this.#search.text) this.#search = { text, matches: [], searched: 0, at: -1 };
    this.#findMore();
    const search = this.#search;
    if (search.matches.length) {
      search.at = search.at < 0 ? 0 : (search.at + by + search.matches.length) % search.matches.length;
      this.reveal(search.matches[search.at]);
    }
    this.draw();
  }
}
