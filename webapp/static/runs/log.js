// The log, as a terminal would show it.

import { debounced, h } from "../dom.js";
import { paint } from "./ansi.js";
import { selectedEnds, selectedText } from "./selection.js";
import { keepChildren, lastAtMost, range } from "./windowing.js";

const ROW = 20;
const GUTTER = 84;
const MARGIN = 200;
// Browsers cannot make an element much taller. A longer log scrolls faster instead.
const TALLEST = 8_000_000;

/** Case and the amount of white space do not matter. */
function newSearch(text) {
  const source = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  return { text, pattern: new RegExp(source, "giu"), matches: [], searched: 0, at: -1 };
}

export class Log {
  /** The indexes of the lines that are not folded away, and where each one starts. */
  #shown = [];
  #tops = [0];
  #laidOut = 0;
  #columns = 0;
  #folded = new Set();
  #search = newSearch("");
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
    this.port.addEventListener("keydown", (event) => (event.ctrlKey || event.metaKey) && event.key === "a" && this.#selectAll(event));
    document.addEventListener("copy", (event) => this.#copy(event));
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

  /** Search for a text, and go to its first match from a line on. Returns whether there is one. */
  search(text, from) {
    if (text !== this.#search.text) [this.#search, this.box.value] = [newSearch(text), text];
    this.#findMore();
    const at = this.#search.matches.findIndex(({ index }) => index >= from);
    if (at >= 0) this.#goToMatch(at);
    return at >= 0;
  }

  /** Unfold a line, bring it to the middle and mark it. `start` is that of a match in it. */
  reveal(index, start) {
    this.follow.checked = false;
    this.#marked = index;
    if (this.#folded.delete(this.lines.all[index].section)) this.#laidOut = 0;
    this.#layOut();
    const top = this.#tops[lastAtMost(this.#shown, index)];
    const { scrollTop, clientHeight } = this.port;
    const seen = scrollTop * this.#speed();
    if (top < seen || top > seen + clientHeight - 2 * ROW) this.#scrollTo((top - clientHeight / 3) / this.#speed());
    this.#drawWindow();
    this.#bringOnScreen(index, start);
  }

  /** A line can be taller than the log, and the log can reach below the screen. */
  #bringOnScreen(index, start) {
    const place = () => {
      const line = [...this.window.children].find((each) => each.index === index);
      return (line && placeIn(line, start ?? 0)) ?? this.port.getBoundingClientRect();
    };
    // Wide characters make lines taller than reckoned, so one step may not be enough.
    for (let step = 0; step < 3; step++) {
      const [{ top }, port] = [place(), this.port.getBoundingClientRect()];
      if (top >= port.top && top + 2 * ROW <= port.bottom) break;
      this.#scrollTo(this.port.scrollTop + (top - port.top - port.height / 3) / this.#speed());
      this.#drawWindow();
    }
    const { top } = place();
    if (top < 0 || top + 2 * ROW > innerHeight) scrollBy({ top: top < 0 ? top - 2 * ROW : top + 3 * ROW - innerHeight, behavior: "instant" });
  }

  #selectAll(event) {
    event.preventDefault();
    this.#drawWindow([this.#shown[0], this.#shown.at(-1)]);
    getSelection().selectAllChildren(this.window);
  }

  #copy(event) {
    if (event.target.matches?.("input")) return;
    const between = (first, last) => this.#shown.filter((index) => index >= first && index <= last).map((index) => this.lines.all[index]);
    const text = selectedText(this.window, between);
    if (text === null) return;
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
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

  /** The `kept` lines stay, unseen, however far away: a selection would lose its ends with them. */
  #drawWindow(kept = selectedEnds(this.window).map((line) => line.index)) {
    const { scrollTop, clientHeight } = this.port;
    const top = scrollTop * this.#speed();
    const [first, last] = [top - MARGIN, top + clientHeight + MARGIN].map((y) => lastAtMost(this.#tops, y));
    const positions = range(first, last + 1, this.#shown.length);
    const near = new Set(positions.map((position) => this.#shown[position]));
    const stillShown = kept.filter((index) => index >= 0 && this.#shown[lastAtMost(this.#shown, index)] === index);
    const indexes = [...new Set([...near, ...stillShown])].sort((a, b) => a - b);
    const keys = indexes.map((index) => `${index} ${this.lines.all[index].text.length} ${this.#search.text}`);
    keepChildren(this.window, keys, (at) => this.#line(indexes[at])).forEach((element, at) => {
      element.index = indexes[at];
      element.classList.toggle("away", !near.has(indexes[at]));
      element.classList.toggle("marked", indexes[at] === this.#marked);
      element.querySelector("button")?.setAttribute("aria-expanded", !this.#folded.has(this.lines.all[indexes[at]].section));
    });
    this.window.style.top = `${scrollTop - top + (this.#tops[positions[0]] ?? 0)}px`;
  }

  #line(index) {
    const { text, plain, number, section } = this.lines.all[index];
    const marks = this.#search.text ? this.lines.find(this.#search.pattern, index, index + 1).map(({ start, end }) => [start, end]) : [];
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
      search.matches = search.matches.filter(({ index }) => index < search.searched)
        .concat(this.lines.find(search.pattern, search.searched, this.lines.all.length));
      search.searched = this.lines.settled;
    }
    const place = `${(search.at + 1).toLocaleString()} of ${search.matches.length.toLocaleString()}`;
    this.tally.value = search.matches.length ? place : search.text && "No match";
  }

  #step(by) {
    if (this.box.value !== this.#search.text) this.#search = newSearch(this.box.value);
    this.#findMore();
    const { at, matches } = this.#search;
    if (matches.length) this.#goToMatch(at < 0 ? 0 : (at + by + matches.length) % matches.length);
    else this.draw();
  }

  #goToMatch(at) {
    const { index, start } = this.#search.matches[(this.#search.at = at)];
    this.reveal(index, start);
    this.#findMore();
  }
}

/** Where a drawn line's character is on the screen. */
function placeIn(line, offset) {
  const texts = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (offset < text.length) {
      const character = new Range();
      character.setStart(text, offset);
      character.setEnd(text, offset + 1);
      return character.getBoundingClientRect();
    }
    offset -= text.length;
  }
  return line.getBoundingClientRect();
}
