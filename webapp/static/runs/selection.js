// Selecting and copying in a log of which only the lines on the screen are drawn.

/** The drawn lines that the selection starts and ends in, if it starts or ends in the log. */
export function selectedEnds(parent) {
  const selection = getSelection();
  if (!parent.contains(selection.anchorNode) && !parent.contains(selection.focusNode)) return [];
  const range = selection.getRangeAt(0);
  const lines = [...parent.children].filter((line) => range.intersectsNode(line));
  return lines.length ? [lines[0], lines.at(-1)] : [];
}

/** How many characters of a drawn line come before a point, if the point is in it. */
function offsetIn(line, node, offset) {
  if (!line.contains(node)) return undefined;
  const before = new Range();
  before.setStart(line, 0);
  before.setEnd(node, offset);
  return before.toString().length;
}

/** The selected text, with the lines that are not drawn. `between` gives the lines from one index to another. */
export function selectedText(parent, between) {
  const [first, last] = selectedEnds(parent);
  if (!first || getSelection().isCollapsed) return null;
  const range = getSelection().getRangeAt(0);
  const lines = between(first.index, last.index);
  const texts = lines.map((line) => line.plain);
  texts.push(texts.pop().slice(0, offsetIn(last, range.endContainer, range.endOffset)));
  texts[0] = texts[0].slice(offsetIn(first, range.startContainer, range.startOffset));
  // A very long line is drawn as several with one number.
  return texts.map((text, at) => (at && lines[at].number !== lines[at - 1].number ? `\n${text}` : text)).join("");
}
