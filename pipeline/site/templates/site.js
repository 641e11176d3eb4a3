// The search, and two small helps. Every page can be read without them. Names only ever enter a page as text.
"use strict";

const MOST_FOUND = 12;
const WORDS = { builds: "Builds", fails: "Fails", partly: "Fails in part", unknown: "No verdict" };
const form = document.querySelector("form[role=search]");
const input = form.querySelector("input");
const panel = form.querySelector(".found");
const list = form.querySelector("[role=listbox]");
const message = form.querySelector("[role=status]");
let packages = null; // each is [name, status, error class, file if it is not the name]
let loader = null;
let chosen = 0;
let goWhenLoaded = false;

function element(tag, text, properties) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// The list can be large, so it is loaded only once somebody searches.
function load() {
  if (loader) return;
  loader = element("script", "", { src: form.dataset.root + "packages.js" });
  loader.onerror = () => {
    loader = null;
    message.textContent = "The list of packages could not be loaded.";
  };
  document.head.append(loader);
}

window.piplakePackages = (loaded) => {
  packages = loaded;
  show();
  if (goWhenLoaded) go();
};

// The name itself first, then those that start with it, then those that hold it.
function matches(typed) {
  const wanted = typed.toLowerCase().replace(/[-_.\s]+/g, "-");
  const bare = wanted.replace(/-?[=<>!~[].*/, "") || wanted; // as pasted from a requirements file
  const ranks = [[], [], []];
  for (const entry of packages) {
    const name = entry[0];
    const place = name === typed ? 0 : name.indexOf(bare);
    if (place >= 0) ranks[name === bare || name === typed ? 0 : place === 0 ? 1 : 2].push(entry);
  }
  return ranks.flat();
}

function show() {
  const typed = input.value.trim();
  const found = typed && packages ? matches(typed) : [];
  list.replaceChildren(
    ...found.slice(0, MOST_FOUND).map(([name, status, errorClass, file], place) => {
      const href = `${form.dataset.root}packages/${file || name}.html`;
      const option = element("a", "", { href, id: `found-${place}`, role: "option", tabIndex: -1 });
      const badge = element("span", WORDS[status], { className: `badge ${status}` });
      option.append(element("b", name), element("small", errorClass), badge);
      return option;
    }),
  );
  const more = found.length - MOST_FOUND;
  if (!packages) message.textContent = "Loading…";
  else if (!found.length) message.textContent = "No package of that name has been built here.";
  else message.textContent = more > 0 ? `And ${more.toLocaleString("en")} more. Keep typing.` : "";
  open(Boolean(typed));
  choose(0);
}

function open(isOpen) {
  panel.hidden = !isOpen;
  input.setAttribute("aria-expanded", isOpen);
}

function choose(place) {
  const options = [...list.children];
  chosen = options.length && (place + options.length) % options.length;
  options.forEach((option, at) => option.setAttribute("aria-selected", at === chosen));
  input.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
}

function go() {
  goWhenLoaded = !packages;
  list.children[chosen]?.click();
}

form.hidden = false;
for (const type of ["focus", "input"]) {
  input.addEventListener(type, () => {
    load();
    show();
  });
}
input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    choose(chosen + step);
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }
});
input.addEventListener("blur", () => open(false));
panel.addEventListener("mousedown", (event) => event.preventDefault()); // or the blur would hide what is clicked
form.addEventListener("submit", (event) => {
  event.preventDefault();
  go();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== input && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    input.focus();
  }
});

// A link to an earlier failure unfolds it.
function unfold() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.tagName === "DETAILS") target.open = true;
}
addEventListener("hashchange", unfold);
unfold();

for (const command of navigator.clipboard ? document.querySelectorAll(".command") : []) {
  const button = element("button", "Copy", { type: "button" });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(command.querySelector("code").textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  command.append(button);
}
