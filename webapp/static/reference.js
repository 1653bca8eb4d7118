// A link to an entry of the API reference opens it.

const openLinked = () => document.querySelector("details:target")?.setAttribute("open", "");

addEventListener("hashchange", openLinked);
addEventListener("load", openLinked);
