// Calling the server as the signed-in user.

export const root = document.documentElement.dataset.root;
export let csrfToken = csrfTokenOf(document);
export const UNREACHABLE = "The server cannot be reached. Try again in a moment.";

export function csrfTokenOf(page) {
  return page.querySelector("meta[name=csrf-token]")?.content ?? page.querySelector("[name=csrf_token]")?.value;
}

export function useCsrfToken(token) {
  csrfToken = token;
  for (const field of document.querySelectorAll("[name=csrf_token]")) field.value = token;
}

/** Returns the JSON of `/api/v1` + `path`, or throws an Error with the problem's detail. */
export async function api(path, { method = "GET", body, signal } = {}) {
  const headers = { "X-CSRFToken": csrfToken, "Content-Type": "application/json" };
  const response = await fetch(`${root}/api/v1${path}`, { method, headers, signal, body: JSON.stringify(body) })
    .catch((error) => Promise.reject(signal?.aborted ? error : new Error(UNREACHABLE)));
  const answer = await response.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response.ok) throw new Error(answer?.detail ?? UNREACHABLE);
  return answer;
}
