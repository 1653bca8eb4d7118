// The text of a run's log, as lines in sections that can be folded.

import { stillOpen, withoutColours } from "./ansi.js";

const LONGEST = 4000;
const OPENS_A_SECTION = new Set(["play", "task", "recap"]);

export class Lines {
  /** Each has `text`, `plain`, its `number` and `section`. A very long line is several with one number. */
  all = [];
  #section = null;
  #unfinished = null;
  #eventStarts = [];

  add({ seq, type, text }) {
    this.#eventStarts[seq] = this.all.length;
    if (!text) return;
    let needsHeading = OPENS_A_SECTION.has(type);
    let colours = "";
    if (this.#unfinished) {
      text = this.#unfinished.text + text;
      this.all.length = this.#unfinished.index;
    }
    const parts = text.split("\n");
    const last = parts.pop();
    for (const part of parts) {
      if (needsHeading && part) [this.#section, needsHeading] = [{ heading: this.all.length, type }, false];
      colours = this.#push(colours, part);
    }
    this.#unfinished = withoutColours(last) ? { text: colours + last, index: this.all.length } : null;
    if (this.#unfinished) this.#push(colours, last);
  }

  /** The lines before this index will not change any more. */
  get settled() {
    return this.#unfinished?.index ?? this.all.length;
  }

  indexOfNumber(number) {
    const index = this.all.findIndex((line) => line.number === number);
    return index < 0 ? undefined : index;
  }

  indexOfEvent(seq) {
    const index = this.#eventStarts[seq];
    return index === undefined ? undefined : Math.min(index, this.all.length - 1);
  }

  /** The matches of a global pattern that begin in these lines, as { index, start, end }. */
  find(pattern, first, afterLast) {
    const found = [];
    for (let index = first; index < afterLast; index++) {
      const [line, next] = [this.all[index], this.all[index + 1]];
      const text = next?.number === line.number ? line.plain + next.plain : line.plain;
      pattern.lastIndex = 0;
      for (let match; (match = pattern.exec(text)) && match.index < line.plain.length; ) {
        found.push({ index, start: match.index, end: pattern.lastIndex });
      }
    }
    return found;
  }

  #push(colours, line) {
    const number = (this.all.at(-1)?.number ?? 0) + 1;
    do {
      // Never cut inside an escape, or between the halves of a character.
      let end = line.length;
      if (end > LONGEST) {
        const sequence = line.slice(LONGEST - 50, LONGEST).lastIndexOf("\x1b");
        end = sequence >= 0 ? LONGEST - 50 + sequence : LONGEST - (line.codePointAt(LONGEST - 1) > 0xffff);
      }
      const text = colours + line.slice(0, end);
      this.all.push({ text, plain: withoutColours(text), number, section: this.#section });
      [colours, line] = [stillOpen(text), line.slice(end)];
    } while (line);
    return colours;
  }
}
