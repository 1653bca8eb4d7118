// Building elements. Children that are strings become text, never markup.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const badge = (status, label = status) => h("span", { class: "badge", "data-status": status }, label);

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export function showError(message) {
  const notice = h("p", { class: "notice error", role: "alert" }, message);
  document.getElementById("notices").replaceChildren(notice);
  notice.scrollIntoView({ block: "nearest" });
}

export function showOffline(isOffline) {
  document.getElementById("offline").hidden = !isOffline;
}

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** A part's markup, less what differs though nothing has changed. */
export function signature(part) {
  return part.innerHTML.replace(/<input[^>]*"csrf_token"[^>]*>/g, "").replace(/(<time \S+").*?<\/time>/g, "$1");
}
