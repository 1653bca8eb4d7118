// Terminal colours. Nothing but colour and weight is ever taken from an escape.

import { h } from "../dom.js";

const COLOUR = /\x1b\[([0-9;]*)m/g;

export const withoutColours = (text) => (text.includes("\x1b") ? text.replace(COLOUR, "") : text);

/** The escapes that are still in force at the end of a text. */
export function stillOpen(text) {
  if (!text.includes("\x1b") || text.endsWith("\x1b[0m")) return "";
  let open = [];
  for (const [sequence, codes] of text.matchAll(COLOUR)) {
    if (/^0*(;|$)/.test(codes)) open = [];
    if (!/^0*$/.test(codes)) open.push(sequence);
  }
  return open.slice(-4).join("");
}

function restyled(style, parameters) {
  const codes = parameters.split(";").map(Number);
  while (codes.length) {
    const code = codes.shift();
    if (code === 0) style = {};
    else if (code === 1 || code === 22) style = { ...style, bold: code === 1 };
    else if (code === 39) style = { ...style, colour: undefined };
    else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) style = { ...style, colour: code % 10 };
    else if (code === 38 || code === 48) {
      // Of the wider palettes, only the first sixteen are sure to be readable here.
      const [kind, number] = codes.splice(0, codes[0] === 5 ? 2 : 4);
      if (code === 38) style = { ...style, colour: kind === 5 && number < 16 ? number % 8 : undefined };
    }
  }
  return style;
}

/** Nodes for a line. `marks` are the [start, end) ranges of its plain text to highlight, in order. */
export function paint(text, marks = []) {
  const nodes = [];
  let [style, position] = [{}, 0];
  text.split(COLOUR).forEach((part, index) => {
    if (index % 2) return void (style = restyled(style, part));
    const pieces = [];
    let done = 0;
    for (const [start, end] of marks) {
      const [from, to] = [Math.max(start - position, 0), Math.min(end - position, part.length)];
      if (from >= to) continue;
      pieces.push(part.slice(done, from), h("mark", {}, part.slice(from, to)));
      done = to;
    }
    position += part.length;
    if (part) nodes.push(h("span", { "data-colour": style.colour, "data-bold": style.bold }, pieces, part.slice(done)));
  });
  return nodes;
}
