// The box in which a playbook's question is answered.

/** Unless the reader is busy elsewhere on the page. */
export function focusPrompt() {
  const isTyping = document.activeElement?.matches("input, select, textarea");
  if (!isTyping && !document.querySelector("dialog[open]")) document.getElementById("answer")?.focus();
}

const place = document.getElementById("run-prompt");
// The second click of a double one may land on the next question, and would answer it with nothing.
place.addEventListener("click", (event) => event.detail > 1 && event.target.matches("button") && event.preventDefault());
place.addEventListener("submit", ({ target }) => (target.querySelector("button").disabled = true));
addEventListener("pageshow", () => {
  place.querySelector("button")?.removeAttribute("disabled");
  focusPrompt();
});
