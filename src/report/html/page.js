// The filter, the copy buttons, links that unfold their target, and the daemon's refresh. It writes only text.
"use strict";

const FILTER_FIELDS = ["words", "severity", "check"];
const SEVERITIES = ["info", "warning", "critical"];
// With this few matches, the groups that hold them open by themselves.
const FEW_MATCHES = 12;

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const searchTexts = new WeakMap();
// It outlasts its fields, which a page with no finding lacks.
let filter = ["", "", ""];

function readFilter() {
  filter = FILTER_FIELDS.map((id, index) => byId(id)?.value ?? filter[index]);
}

function showFilter() {
  FILTER_FIELDS.forEach((id, index) => {
    const field = byId(id);
    if (!field) return;
    field.value = filter[index];
    if (field.selectedIndex < 0) field.add(new Option(filter[index], filter[index], false, true));
  });
}

function searchText(entry) {
  if (!searchTexts.has(entry)) searchTexts.set(entry, `${entry.dataset.words} ${entry.textContent}`.toLowerCase());
  return searchTexts.get(entry);
}

// An entry holds one finding, and at times a second that only repeats it.
const findingsIn = (entry) => [entry, ...all(".echo", entry)];

// A severity, or the whole name of a MachineSet or a zone, means just that, as it does on the command line.
function testFor(word) {
  if (SEVERITIES.includes(word)) {
    return (entry) => SEVERITIES.indexOf(entry.dataset.severity) >= SEVERITIES.indexOf(word);
  }
  const isIn = ({ dataset }) => [dataset.set, dataset.zone].some((name) => name?.toLowerCase() === word);
  return all(".finding").some(isIn) ? isIn : (entry) => searchText(entry).includes(word);
}

function applyFilter({ unfold }) {
  const [text, severities, check] = filter;
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const isActive = Boolean(words.length || severities || check);
  const isWanted = ({ dataset }) =>
    (!severities || severities.includes(dataset.severity)) && (!check || check === dataset.check);
  const tests = words.map(testFor);
  for (const entry of all(".finding")) {
    entry.hidden = !findingsIn(entry).some(isWanted) || !tests.every((test) => test(entry));
  }
  const countIn = (part) => all(".finding:not([hidden])", part).flatMap(findingsIn).filter(isWanted).length;
  const shown = countIn(document);
  for (const holder of all(".holder")) {
    const matches = countIn(holder);
    // A cluster can be found by its name, even one with no finding.
    const name = (!severities && !check && holder.dataset.name?.toLowerCase()) || "";
    const isNamed = name && words.every((word) => name.includes(word));
    holder.hidden = isActive && matches === 0 && !isNamed;
    holder.querySelector(".matches").textContent = isActive && matches ? `${matches} shown` : "";
    if (unfold) holder.open = isActive && (shown <= FEW_MATCHES || holder.matches(".rest"));
  }
  for (const cell of all(".cells a")) {
    cell.classList.toggle("dim", byId(cell.hash.slice(1)).closest("details").hidden);
  }
  const number = all(".finding, .echo").length;
  const total = `${number} finding${number === 1 ? "" : "s"}`;
  if (byId("shown")) byId("shown").textContent = isActive ? `${shown} of ${total}` : total;
}

// A group that has dwindled is what is left of it.
function linkTarget() {
  const id = location.hash.slice(1);
  const target = byId(id) ?? all("[data-group]").find((entry) => entry.dataset.group === id)?.querySelector(".body");
  byId("gone").hidden = Boolean(target) || !id;
  return target;
}

function unfold(part) {
  for (; part; part = part.parentElement) {
    if (part.tagName === "DETAILS") part.open = true;
  }
}

function followLink() {
  const target = linkTarget();
  if (!target) return;
  if (target.closest("[hidden]")) {
    filter = ["", "", ""];
    showFilter();
    applyFilter({ unfold: false });
  }
  unfold(target);
  (target.closest("details") ?? target).scrollIntoView();
}

const topOf = (part) => part.getBoundingClientRect().top;

// What a link unfolds moves the link, so Back goes by the link and not by the scroll position.
function noteDeparture(link) {
  const sameLinks = all("a").filter(({ hash }) => hash === link.hash);
  history.scrollRestoration = "manual";
  history.replaceState({ hash: link.hash, index: sameLinks.indexOf(link), top: topOf(link) }, "");
}

function arrive() {
  const { hash, index, top } = history.state ?? {};
  const link = all("a").filter((it) => it.hash === hash)[index];
  if (!link) return followLink();
  linkTarget();
  scrollBy(0, topOf(link) - top);
}

async function copyCommand(button) {
  const command = button.previousElementSibling;
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(command.textContent);
  } catch {
    // A page that came over plain HTTP has no clipboard API.
    getSelection().selectAllChildren(command);
    isCopied = document.execCommand("copy");
  }
  button.textContent = isCopied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// Gives what finds the same element in a newer page: the same place within the same row, wherever that row has gone.
function bookmark(part) {
  const rowId = part.closest("details")?.querySelector(":scope > [id]")?.id;
  const peers = () => {
    const row = rowId ? byId(rowId)?.parentElement : document.querySelector("main");
    return row ? [row, ...all("*", row)].filter(({ tagName }) => tagName === part.tagName) : [];
  };
  const index = peers().indexOf(part);
  return () => (part.id ? byId(part.id) : peers()[index]);
}

// Gives what selects the same words again.
function bookmarkSelection() {
  if (getSelection().isCollapsed) return () => {};
  const range = getSelection().getRangeAt(0);
  const [words, common] = [range.toString(), range.commonAncestorContainer];
  const holder = bookmark(common.closest ? common : common.parentElement);
  return () => {
    const start = holder()?.textContent.indexOf(words) ?? -1;
    if (start < 0) return;
    const pointAt = (offset) => {
      const texts = document.createTreeWalker(holder(), NodeFilter.SHOW_TEXT);
      while (texts.nextNode() && offset > texts.currentNode.length) offset -= texts.currentNode.length;
      return [texts.currentNode, offset];
    };
    getSelection().setBaseAndExtent(...pointAt(start), ...pointAt(start + words.length));
  };
}

// The reader keeps their place: what is open, the filter, the focus, the selection and what is on the screen.
function replaceContent(main) {
  const open = all("details[open] > [id]").filter((part) => part.offsetHeight && !part.closest("details:not([open])"));
  const inView = open.findLast((part) => topOf(part) < innerHeight && part.getBoundingClientRect().bottom > 0);
  const [top, scrolled, wasLost] = [inView && topOf(inView), scrollY, !byId("gone").hidden];
  const { selectionStart, selectionEnd } = document.activeElement;
  const [focused, selectAgain] = [bookmark(document.activeElement), bookmarkSelection()];
  document.querySelector("main").replaceWith(main);
  open.forEach(({ id }) => unfold(byId(id)));
  showFilter();
  applyFilter({ unfold: false });
  focused()?.focus({ preventScroll: true });
  if (selectionStart != null) focused()?.setSelectionRange(selectionStart, selectionEnd);
  else selectAgain();
  scrollTo(0, scrolled);
  if (byId(inView?.id)) scrollBy(0, topOf(byId(inView.id)) - top);
  if (linkTarget() && wasLost) followLink();
}

function keepFresh(seconds) {
  const ownScript = document.currentScript.textContent;
  let shownContent = document.querySelector("main").innerHTML;
  setInterval(async () => {
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(seconds * 500) });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (!reply.ok || !page.body.dataset.refresh) throw new Error("something else answered");
      // The auditor has been upgraded.
      if (page.querySelector("script").textContent !== ownScript) return location.reload();
      const main = page.querySelector("main");
      // That parser runs no script, so it has made elements of what is for readers without one.
      all("noscript", main).forEach((part) => part.remove());
      if (main.innerHTML !== shownContent) {
        shownContent = main.innerHTML;
        document.title = page.title;
        replaceContent(main);
      }
      byId("stale").hidden = true;
    } catch {
      byId("stale").hidden = false;
    }
  }, seconds * 1000);
}

if (document.body.dataset.refresh) keepFresh(Number(document.body.dataset.refresh));
document.documentElement.classList.add("scripted");
document.addEventListener("input", () => {
  readFilter();
  applyFilter({ unfold: true });
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".command button")) copyCommand(target);
  const link = target.closest("a");
  // A link to where the page already is fires no hashchange.
  if (link?.hash === location.hash) setTimeout(followLink);
  else if (link) noteDeparture(link);
});
addEventListener("hashchange", arrive);
// After Back, a browser fills the fields in again, and fires no event for that.
addEventListener("pageshow", () =>
  setTimeout(() => {
    readFilter();
    if (filter.some(Boolean)) applyFilter({ unfold: true });
  }),
);
followLink();
