// Small helpers for the panels. The only HTML that reaches the page comes from the server's templates.

import { toast } from "./toast.js";

/** Makes `target` hold `html`, keeping the nodes that stay, and with them focus, selection and scroll. */
export function patch(target, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const time of template.content.querySelectorAll("time[data-local]")) {
    const moment = new Date(time.dateTime);
    const day = new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
    time.textContent = time.dataset.local === "day" ? day : moment.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
  patchChildren(target, template.content);
}

function patchChildren(target, wanted) {
  const keyOf = (node) => node.dataset?.key;
  const wantedKeys = new Set([...wanted.children].map(keyOf));
  const keyed = new Map();
  for (const child of [...target.children].filter(keyOf)) {
    if (wantedKeys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }
  let next = target.firstChild;
  for (const node of [...wanted.childNodes]) {
    const kept = keyed.get(keyOf(node));
    // Moving a node would take the focus from it, so clear its way instead.
    while (kept && next !== kept && !keyOf(next)) next = drop(next);
    const twin = keyOf(node) ? kept : next && !keyOf(next) && next.nodeName === node.nodeName && next;
    if (twin && twin === next) next = next.nextSibling;
    else target.insertBefore(twin || node, next);
    if (twin && !twin.isEqualNode(node)) patchNode(twin, node);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

function patchNode(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.data = wanted.data);
  if (node.nodeName === "DETAILS") wanted.open = node.open; // the reader's choice
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, wanted);
}

/** Sends clicks on `[data-action]` to the handler of that name. */
export function onAction(root, handlers) {
  root.addEventListener("click", (event) => {
    const control = event.target.closest("[data-action]");
    const handler = handlers[control?.dataset.action];
    if (!handler || (control.href && (event.ctrlKey || event.metaKey || event.shiftKey))) return;
    event.preventDefault();
    reporting(handler)(control);
  });
}

/** Shows a failure to the user. */
export function reporting(work) {
  return async (...values) => {
    try {
      await work(...values);
    } catch (error) {
      toast(error.message, { problem: true });
    }
  };
}

/** Of overlapping requests, only the newest is shown. */
export function newestOnly(request, show) {
  let newest = 0;
  return async (...values) => {
    const mine = ++newest;
    const reply = await request(...values);
    if (mine === newest) show(reply);
  };
}

export function debounced(work, milliseconds = 150) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** Enter sends and Shift+Enter breaks the line. An input method's Enter only confirms a word. */
export function submitOnEnter(textarea) {
  textarea.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    textarea.form.requestSubmit();
  });
}

/** The named fields within `box` that are not blank. */
export function fieldValues(box) {
  const filled = [...box.querySelectorAll("[name]")].filter(({ value }) => value.trim());
  return Object.fromEntries(filled.map(({ name, value }) => [name, value.trim()]));
}
