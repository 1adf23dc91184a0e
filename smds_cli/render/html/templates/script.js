"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement;
const search = document.getElementById("search");
const themeButton = document.getElementById("theme");
root.classList.add("scripted");

function setTheme(theme) {
  root.dataset.theme = theme;
  themeButton.textContent = theme === "dark" ? "Light" : "Dark";
  themeButton.setAttribute("aria-label", `${themeButton.textContent} theme`);
}
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => setTheme(prefersDark.matches ? "dark" : "light");
followSystem();
prefersDark.addEventListener("change", followSystem);
themeButton.addEventListener("click", () =>
  setTheme(root.dataset.theme === "dark" ? "light" : "dark"));

const pages = all(".page").map((element) => [element, element.textContent.toLowerCase()]);
const rows = all("[data-row]");
const folds = all("details");
let foldsBeforeSearch = null;

function filter() {
  const query = search.value.trim().toLowerCase();
  const matched = new Set();
  for (const [page, name] of pages) {
    const found = query !== "" && name.includes(query);
    page.classList.toggle("found", found);
    const row = found && page.closest("[data-row]");
    // A row with a key goes by that alone, not by the pages that it unfolds to.
    if (row && (page.closest("[data-key]") || !row.querySelector("[data-key]"))) matched.add(row);
  }
  const above = new Set();
  for (const row of matched) {
    for (let at = row.parentElement; at && !above.has(at); at = at.parentElement) above.add(at);
  }
  for (const row of rows) {
    row.hidden = query !== "" && !above.has(row) && !inMatch(row, matched);
  }
  foldsBeforeSearch ??= new Set(folds.filter((fold) => fold.open));
  for (const fold of folds) fold.open = query ? above.has(fold) : foldsBeforeSearch.has(fold);
  if (!query) foldsBeforeSearch = null;
  for (const note of all(".no-match")) {
    const section = note.parentElement;
    note.hidden = !query || above.has(section) || !section.querySelector("[data-row]");
  }
  root.classList.toggle("searching", query !== "");
  document.getElementById("matches").textContent =
    query && `${matched.size} ${matched.size === 1 ? "row" : "rows"}`;
}

function inMatch(row, matched) {
  return row !== null && (matched.has(row) || inMatch(row.parentElement.closest("[data-row]"), matched));
}

search.addEventListener("input", filter);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Escape" && search.value) {
    search.value = "";
    filter();
  }
});

const ribbons = all(".ribbon");
function follow(key) {
  for (const ribbon of ribbons) {
    const touches = ribbon.dataset.boxes.split(" ").includes(key);
    ribbon.classList.toggle("followed", touches);
    ribbon.classList.toggle("faded", key !== null && !touches);
  }
}
for (const box of all("[data-box]")) {
  for (const name of ["pointerenter", "focus"]) box.addEventListener(name, () => follow(box.dataset.box));
  for (const name of ["pointerleave", "blur"]) box.addEventListener(name, () => follow(null));
}

const inView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    document.querySelector(`nav a[href="#${target.id}"]`).classList.toggle("current", isIntersecting);
  }
}, { rootMargin: "-25% 0px -74% 0px" });
for (const section of all("section")) inView.observe(section);
