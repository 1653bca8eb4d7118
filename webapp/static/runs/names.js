// Hosts' names: their order, and short forms that still tell them apart.

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

/** Maps each name to a label of about `room` characters that keeps the words in which it differs. */
export function shortNames(names, room) {
  const words = names.map((name) => name.match(/[\p{L}\p{N}]+|./gsu) ?? []);
  // For each beginning of a name, the words that come next in any of them.
  const next = new Map();
  const beginnings = words.map((parts) => {
    let beginning = "";
    return parts.map((word) => {
      const before = beginning;
      next.set(before, (next.get(before) ?? new Set()).add(word));
      beginning += word;
      return before;
    });
  });
  return new Map(names.map((name, at) => {
    if (name.length <= room) return [name, name];
    const kept = beginnings[at].map((beginning) => next.get(beginning).size > 1);
    const label = () => words[at].map((word, index) => (kept[index] ? word : index && !kept[index - 1] ? "" : "…")).join("");
    for (let index = 0; index < kept.length; index++) {
      if (kept[index]) continue;
      kept[index] = true;
      if (label().length <= room) continue;
      kept[index] = false;
      break;
    }
    const short = kept.includes(true) ? label() : name;
    // Within one long word, it is usually the end that differs.
    const head = Math.floor((room - 1) / 3);
    return [name, short.length <= room ? short : `${short.slice(0, head)}…${short.replace(/…$/, "").slice(head + 1 - room)}`];
  }));
}
