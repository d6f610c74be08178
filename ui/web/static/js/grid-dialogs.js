// The dialogs of an open grid: columns, documents, a filter, and the cost of more work.

import { debounced, newestOnly, onAction, reporting } from "./dom.js";
import { mountColumns } from "./grid-columns.js";
import { mountCost, pickModel } from "./grid-cost.js";
import { compareKeys, kindsOf } from "./grid-rows.js";

export function mountDialogs(dialog, call, { openGrid, onChange }) {
  const form = dialog.querySelector("form");
  const [editor, picker, model] = [".column-editor", ".picker", ".model"].map((selector) => form.querySelector(selector));
  const [search, all, list] = ["[type=search]", ".all input", "ul"].map((selector) => picker.querySelector(selector));
  const range = picker.querySelector(".range");
  const [from, to] = range.querySelectorAll("select");
  const unlisted = picker.querySelector(".unlisted");
  const columns = mountColumns(editor, call);
  let seek = null; // if the list is searched on the server
  const boxes = (which = "") => [...list.querySelectorAll(`li:not([hidden]) input${which}`)];

  function open({ title, detail = "", button, part = null, lacking = "", ...work }) {
    form.querySelector("h2").textContent = title;
    form.querySelector(".dialog-detail").textContent = detail;
    form.querySelector("[type=submit]").textContent = button;
    form.dataset.lacking = lacking;
    model.hidden = !work.estimate;
    dialog.classList.toggle("wide", part === editor);
    for (const each of [editor, picker]) each.hidden = each.disabled = each !== part;
    mountCost(form, { ...work, start: async (values) => (await work.start(values), dialog.close()) });
    dialog.showModal();
    form.querySelector(part === editor ? "[name=question]" : part ? "[type=search]" : "[type=submit]").focus();
  }

  const start = (work) => call("start_work", { grid_id: openGrid().id, work }).then(onChange);

  /** The grid's own model is offered, and another can be chosen. */
  function computing(wanted) {
    const grid = openGrid();
    pickModel(model, call, grid.provider, grid.model);
    const request = async () => wanted() && { ...(await model.choice.catch(() => ({}))), ...wanted() };
    return { request, estimate: (work) => call("estimate_work", { grid_id: grid.id, work }), start };
  }

  /** Each item is {value, label, note, ticked, kind}. Of the first `ordered`, those of one kind can be ticked as a range. */
  function fill(items, ordered = 0) {
    [search.value, range.hidden, unlisted.hidden, seek] = ["", ordered < 3, true, null];
    for (const end of [from, to]) end.replaceChildren(...items.slice(0, ordered).map(({ label, kind }) => new Option(label, kind)));
    to.selectedIndex = ordered - 1;
    if (from.value !== to.value) from.selectedIndex = to.selectedIndex = -1;
    showItems(items);
  }

  function showItems(items) {
    list.replaceChildren(
      ...items.map(({ value, label, note = "", ticked }) => {
        const item = picker.querySelector("template").content.firstElementChild.cloneNode(true);
        Object.assign(item.querySelector("input"), { value, checked: ticked });
        [item.querySelector("bdi").textContent, item.querySelector("small").textContent] = [label, note];
        return item;
      }),
    );
    all.checked = items.length > 0 && items.every(({ ticked }) => ticked);
  }

  /** The other end follows, if it is of another kind or on the wrong side. */
  function tickRange(moved) {
    const kinds = [...moved.options].map(({ value }) => value);
    if (from.selectedIndex < 0 || from.value !== to.value || from.selectedIndex > to.selectedIndex) {
      if (moved === from) to.selectedIndex = kinds.lastIndexOf(from.value);
      else from.selectedIndex = kinds.indexOf(to.value);
    }
    list.querySelectorAll("input").forEach((box, at) => (box.checked = at >= from.selectedIndex && at <= to.selectedIndex));
  }

  picker.addEventListener("input", ({ target }) => {
    if (target === all) for (const box of boxes()) box.checked = all.checked;
    if (range.contains(target)) tickRange(target);
    if (target === search && seek) seek();
    else if (target === search) for (const item of list.children) item.hidden = !item.querySelector("bdi").textContent.toLowerCase().includes(search.value.trim().toLowerCase());
    all.checked = boxes().length > 0 && !boxes(":not(:checked)").length;
  });
  onAction(form, { cancel: () => dialog.close() });

  return {
    /** Without a language model, only work that replaces good cells needs a yes. */
    async confirm(title, button, work) {
      const replaces = work.kind === "rerun";
      if (openGrid().provider === "quotes" && !replaces) await start({ ...work, provider: "quotes" });
      else open({ title, button, detail: replaces ? "Corrections are kept." : "", ...computing(() => work) });
    },
    addColumns() {
      editor.classList.remove("single");
      columns.write([]);
      columns.loadSets();
      const request = () => (columns.read().length ? { kind: "columns", columns: columns.read() } : null);
      open({ title: "Add columns", detail: "Only the new cells are computed.", button: "Add", part: editor, lacking: "Write a question first.", ...computing(request) });
    },
    editColumn(column) {
      editor.classList.add("single");
      columns.write([column]);
      const request = () => (columns.read().length ? { kind: "column", columns: [{ ...columns.read()[0], id: column.id }] } : null);
      const detail = "A new question, type or choice fills the column again. Corrections are kept.";
      open({ title: "Edit column", detail, button: "Save", part: editor, lacking: "Write a question first.", ...computing(request) });
    },
    /** `found` is the first of the documents. What is ticked stays so through a search for others. */
    addDocuments(found) {
      const chosen = new Set();
      function ticked() {
        for (const { value, checked } of boxes()) chosen[checked ? "add" : "delete"](value);
        return [...chosen];
      }
      function show({ documents, total }) {
        ticked();
        showItems(documents.map(({ id, name }) => ({ value: id, label: name, ticked: chosen.has(id) })));
        unlisted.hidden = total === documents.length;
        unlisted.textContent = `The first ${documents.length} of ${total.toLocaleString()} are listed. Search to find the others.`;
      }
      fill([]);
      show(found);
      const find = () => call("documents_beside_grid", { grid_id: openGrid().id, search: search.value.trim() });
      const own = debounced(reporting(newestOnly(find, (reply) => seek === own && show(reply))));
      seek = own;
      const request = () => (ticked().length ? { kind: "documents", documents: ticked() } : null);
      open({ title: "Add documents", detail: "Only the new rows are computed.", button: "Add", part: picker, lacking: "Tick a document first.", ...computing(request) });
    },
    /** As in a spreadsheet, a search within the list also narrows the filter. `apply` gets null for all values. */
    filter(column, cells, allowed, apply) {
      const groups = [...Map.groupBy(cells, ({ text }) => text)].sort(([, [a]], [, [b]]) => compareKeys(a.key, b.key));
      const ordered = groups.filter(([, [{ key }]]) => typeof key?.[0] === "number").length;
      fill(groups.map(([text, own]) => ({ value: text, label: text || "Not filled yet", note: own.length, kind: own[0].key?.[1], ticked: allowed?.has(text) ?? true })), ordered);
      const request = () => (boxes(":checked").length ? boxes(":checked").map(({ value }) => value) : null);
      const start = (texts) => apply(texts.length < groups.length ? new Set(texts) : null);
      const detail = kindsOf(cells).size > 1 ? "Currencies, units and periods are listed apart. A range stays within one of them." : "";
      open({ title: `Filter “${column.name}”`, detail, button: "Apply", part: picker, lacking: "Tick a value first.", request, start });
    },
  };
}
