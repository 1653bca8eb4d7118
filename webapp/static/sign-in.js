// A page outlives its sign-in: that may end, or be replaced in another tab, while a form is filled.

import { csrfToken, root, useCsrfToken } from "./api.js";
import { h } from "./dom.js";
import { hasDraft } from "./drafts.js";

const tabs = new BroadcastChannel(`playdeck${root}`);
const isSignedIn = document.body.matches(".signed-in");

export const leadsToSignIn = (address) => address?.split("?")[0] === `${root}/login`;

export function askToSignIn() {
  const link = h("a", { href: `${root}/login`, target: "_blank" }, "Sign in in another tab");
  showNotice("warning", "Your sign-in has ended. ", link, ", then go on here. What you typed stays.");
}

function showNotice(kind, ...words) {
  document.getElementById("sign-in")?.remove();
  document.getElementById("notices").append(h("p", { id: "sign-in", class: `notice ${kind}`, role: "alert" }, words));
}

// Each sign-in has a CSRF token of its own, which the older tabs lack.
tabs.addEventListener("message", ({ data }) => {
  useCsrfToken(data.csrfToken);
  if (data.isSignedIn && document.getElementById("sign-in")) showNotice("success", "You are signed in again.");
});
if (csrfToken) tabs.postMessage({ csrfToken, isSignedIn });

document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (!hasDraft() || !leadsToSignIn(event.detail.xhr.getResponseHeader("HX-Redirect"))) return;
  event.preventDefault();
  askToSignIn();
});
