// Drawing only the part of something large that can be seen.

/**
 * Make the parent's children those for `keys`, in order. One that is there already is left alone,
 * so that it keeps its focus, its selection, and a click that has begun on it.
 */
export function keepChildren(parent, keys, create) {
  const wanted = new Set(keys);
  for (const child of [...parent.children]) if (!wanted.has(child.key)) child.remove();
  const present = new Map([...parent.children].map((child) => [child.key, child]));
  let next = parent.firstElementChild;
  return keys.map((key, position) => {
    const child = present.get(key) ?? Object.assign(create(position), { key });
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
    return child;
  });
}

/** The whole numbers from `start` up to `end`, within 0 up to `length`. */
export function range(start, end, length) {
  const [from, to] = [Math.max(0, Math.floor(start)), Math.min(length, Math.ceil(end))];
  return Array.from({ length: Math.max(0, to - from) }, (_, offset) => from + offset);
}

/** The last position in a rising list whose value is not above `value`, or 0. */
export function lastAtMost(list, value) {
  let [low, high] = [0, list.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (list[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
