// An open grid: it follows the server's changes, and joins the table, the cell's pane, the filters and the menus.

import { openDialog } from "./dialog.js";
import { onAction, patch, reporting } from "./dom.js";
import { copyText, download } from "./files.js";
import { covered, mountCell } from "./grid-cell.js";
import { saveAsSet } from "./grid-columns.js";
import { mountDialogs } from "./grid-dialogs.js";
import { arranged, hasResult, kindsOf, needsLook, noFilters, STATUSES } from "./grid-rows.js";
import { mountTable } from "./grid-table.js";
import { openMenu } from "./menu.js";
import { say } from "./message.js";
import { set, state } from "./state.js";
import { toast } from "./toast.js";

const POLL_MILLISECONDS = { running: 700, otherwise: 3000 };

export function mountGrid(page, call) {
  const find = (selector) => page.querySelector(selector);
  const control = (action) => find(`[data-action=${action}]`);
  const [search, status, card, trouble] = [".grid-search input", ".grid-status", ".cell-card", ".grid-trouble"].map(find);
  let id = null;
  let grid = null; // the server's last description, with all the rows by id
  let filters = noFilters();
  let order = []; // the rows on show
  let queue = Promise.resolve();
  let timer;

  const table = mountTable(find(".matrix"), { onPress: press, onMove: (_, how) => pane.follow(how) });
  const pane = mountCell(card, { call, table, current, correct: (ids, value) => change("correct_cell", { ...ids, value }) });
  const dialogs = mountDialogs(find(".grid-dialog"), call, { openGrid: () => grid, onChange: () => inTurn(fetchChanges) });
  const columnAt = () => grid.columns.find((column) => column.id === table.place().column);
  const rowAt = () => grid.rows.get(table.place().row);

  function current() {
    const [row, column] = grid ? [rowAt(), columnAt()] : [];
    if (!row || !column) return null;
    const ids = { grid_id: id, document_id: row.id, column_id: column.id };
    return { key: Object.values(ids).join(), ids, row, column, cell: row.cells[grid.columns.indexOf(column)], writable: grid.writable };
  }

  /** One request at a time, so that changes arrive in the order in which they were made. */
  function inTurn(work) {
    const mine = queue.then(work);
    queue = mine.catch(() => {});
    return mine;
  }
  const change = (action, values = {}, grid_id = id) => inTurn(() => call(action, { grid_id, ...values }).then(fetchChanges));

  async function fetchChanges() {
    const [wanted, known] = [id, grid];
    if (!wanted) return;
    clearTimeout(timer);
    const reply = await call("show_grid", { grid_id: wanted, since: known?.revision, columns: known?.columns }).catch((error) => ({ error }));
    if (wanted !== id || known !== grid) return;
    trouble.hidden = !reply.error;
    say(trouble.querySelector("span"), reply.error?.message ?? "");
    if (!reply.error) take(reply);
    poll();
  }

  function poll() {
    const wait = POLL_MILLISECONDS[grid?.status] ?? POLL_MILLISECONDS.otherwise;
    timer = setTimeout(() => (document.hidden || !page.offsetParent ? poll() : inTurn(fetchChanges)), wait);
  }

  /** A row that changes is a new object, by which the table knows what to draw again. */
  function take({ rows, cells = [], stale, ...described }) {
    const before = grid;
    grid = { ...before, ...described, id, rows: rows ? new Map(JSON.parse(rows).map((row) => [row.id, row])) : before.rows };
    for (const [document, column, cell] of cells) {
      const row = grid.rows.get(document);
      grid.rows.set(document, { ...row, cells: row.cells.with(grid.columns.findIndex((each) => each.id === column), cell) });
    }
    const turned = [...grid.rows.values()].filter((row) => row.stale !== stale.includes(row.id));
    for (const row of turned) grid.rows.set(row.id, { ...row, stale: stale.includes(row.id) });
    page.toggleAttribute("data-loaded", true);
    page.toggleAttribute("data-read-only", !grid.writable);
    find(".grid-name").textContent = find(".matrix").ariaLabel = grid.name;
    patch(find(".grid-remarks"), grid.remarks);
    if (before?.status === "running" && grid.status === "done") find(".announcer").textContent = "The grid is filled.";
    if (rows || cells.length || turned.length) {
      const isThere = (column) => column === null || grid.columns.some((each) => each.id === column);
      for (const column of filters.values.keys()) if (!isThere(column)) filters.values.delete(column);
      if (filters.sort && !isThere(filters.sort.column)) filters.sort = null;
      // Rows stay where they are under the reader, and those that now pass the filters join at the end.
      order = [...new Set([...order.filter((row) => grid.rows.has(row)), ...arranged(grid, filters)])];
      draw();
    } else drawBar();
    if (before) return;
    const isIdle = document.activeElement === document.body || document.activeElement.closest(".chat-header");
    table.moveTo({ row: order[0] ?? null, column: grid.columns[0]?.id ?? null }, { focus: Boolean(isIdle) });
  }

  function draw() {
    table.show(grid, order, filters);
    pane.follow({ unasked: true });
    const isFiltered = Boolean(filters.text || filters.status || filters.values.size);
    control("rearrange").hidden = !(isFiltered || filters.sort) || arranged(grid, filters).join() === order.join();
    const sorted = grid.columns.findIndex(({ id }) => id === filters.sort?.column);
    find(".grid-apart").hidden = sorted < 0 || kindsOf([...grid.rows.values()].map(({ cells }) => cells[sorted])).size < 2;
    control("unfilter").hidden = !isFiltered;
    find(".grid-count").textContent = `${isFiltered ? `${order.length} of ` : ""}${grid.rows.size} ${grid.rows.size === 1 ? "document" : "documents"}`;
    find(".grid-empty").hidden = order.length > 0;
    find(".grid-empty").textContent = isFiltered ? "No row passes the filters." : "This grid has no documents.";
    drawBar();
  }

  function drawBar() {
    const counts = { pending: 0, unsure: 0, failed: 0, reviewed: 0, stale: 0 };
    for (const row of grid.rows.values()) {
      counts.stale += row.stale;
      for (const cell of row.cells) {
        if (cell.waiting) counts.pending++;
        for (const name of ["unsure", "failed", "reviewed"]) if (STATUSES[name](cell)) counts[name]++;
      }
    }
    const [total, running] = [grid.rows.size * grid.columns.length, grid.status === "running"];
    const share = (count) => `${count.toLocaleString("en")} of ${total.toLocaleString("en")}`;
    const filled = `${share(total - counts.pending)} cells filled`;
    find(".grid-progress").textContent = running ? filled : grid.status === "stopped" ? `Stopped · ${filled}` : `${share(counts.reviewed)} cells reviewed`;
    Object.assign(find(".grid-bar progress"), { hidden: !running, value: total && 1 - counts.pending / total });
    const focused = document.activeElement;
    [control("stop").hidden, control("resume").hidden] = [!running, grid.status !== "stopped"];
    for (const name of ["unsure", "failed", "stale"]) {
      const button = find(`[data-count=${name}]`);
      [button.hidden, button.querySelector("b").textContent] = [!counts[name], counts[name].toLocaleString("en")];
    }
    card.querySelector("[data-action=unsure]").hidden = !counts.unsure;
    if (focused.hidden) (covered() && pane.isOpen() ? card.closest(".source") : table.element()).focus({ preventScroll: true });
  }

  function arrange(changes = {}) {
    filters = { ...filters, ...changes };
    [search.value, status.value] = [filters.text, filters.status];
    if (!grid) return;
    order = arranged(grid, filters);
    find(".matrix").scrollTop = 0;
    draw();
  }

  function press({ row, column }, element) {
    if (row && column) {
      pane.open();
      return table.reveal(); // the pane may have taken its room
    }
    const menu = find(row ? ".row-menu" : ".column-menu");
    const place = grid.columns.indexOf(columnAt());
    const needs = { column: column, sorted: filters.sort?.column === column, left: place > 0, right: column && place < grid.columns.length - 1 };
    for (const item of menu.querySelectorAll("[data-needs]")) item.hidden = !needs[item.dataset.needs];
    openMenu(menu, element);
  }

  function nextUnsure(backwards = false) {
    const place = table.find(needsLook, backwards);
    if (!place) return toast(order.length < grid.rows.size ? "No cell of these rows is unsure." : "No cell is left unsure.");
    table.moveTo(place, { focus: !(covered() && pane.isOpen()) });
    press(place);
  }

  /** It shows at once, so that a quick second press takes it back. */
  async function review() {
    const { row, cell, ids } = current();
    if (!hasResult(cell)) return toast("This cell has no result to review.");
    const put = (changed) => {
      grid.rows.set(row.id, changed);
      draw();
    };
    const marked = { ...row, cells: row.cells.map((each) => (each === cell ? { ...cell, reviewed: !cell.reviewed } : each)) };
    const saved = change("review_cell", { ...ids, reviewed: !cell.reviewed });
    put(marked);
    find(".announcer").textContent = cell.reviewed ? "Not reviewed" : "Reviewed";
    await saved.catch((error) => {
      if (grid?.rows.get(row.id) === marked) put(row);
      throw error;
    });
  }

  const read = () => set({ source: { document: rowAt().id, opener: table.element() } });
  const undo = () => current().cell.corrected && change("undo_correction", current().ids);
  const confirmRemoval = (title, detail, button, act) => openDialog({ title, detail, button, danger: true, act });

  onAction(card, {
    review,
    undo,
    read,
    unsure: () => nextUnsure(),
    retry: () => dialogs.confirm("Try this cell again?", "Retry", { kind: "retry", documents: [rowAt().id], columns: [columnAt()] }),
  });
  onAction(page, {
    menu: (button) => openMenu(find(`.${button.value}`), button),
    keys: () => find(".grid-keys").showModal(),
    dismiss: (button) => button.closest("dialog").close(),
    unsure: () => nextUnsure(),
    unfilter: () => arrange({ ...noFilters(), sort: filters.sort }),
    rearrange: () => arrange(),
    sort: ({ value }) => arrange({ sort: value ? { column: table.place().column, down: value === "down" } : null }),
    filter: () => {
      const column = columnAt();
      const cells = [...grid.rows.values()].map(({ cells }) => cells[grid.columns.indexOf(column)]);
      dialogs.filter(column, cells, filters.values.get(column.id), (texts) => {
        if (texts) filters.values.set(column.id, texts);
        else filters.values.delete(column.id);
        arrange();
      });
    },
    stop: () => change("stop_grid"),
    resume: () => dialogs.confirm("Fill the rest?", "Resume", { kind: "resume" }),
    "retry-all": () => dialogs.confirm("Try the failed cells again?", "Retry", { kind: "retry" }),
    refresh: () => dialogs.confirm("Read the changed documents again?", "Refresh", { kind: "refresh" }),
    "rerun-column": () => dialogs.confirm(`Fill “${columnAt().name}” again?`, "Fill again", { kind: "rerun", columns: [columnAt()] }),
    "rerun-row": () => dialogs.confirm("Fill this row again?", "Fill again", { kind: "rerun", documents: [rowAt().id] }),
    "add-columns": () => dialogs.addColumns(),
    "edit-column": () => dialogs.editColumn(columnAt()),
    "move-column": ({ value }) => change("move_column", { column_id: columnAt().id, position: grid.columns.indexOf(columnAt()) + Number(value) }).then(table.reveal),
    "remove-column": (_, { id: column_id, name } = columnAt()) =>
      confirmRemoval("Remove this column?", `The cells of “${name}” will be gone, with their corrections.`, "Remove", () => change("remove_column", { column_id })),
    "add-documents": async () => {
      const others = await call("documents_beside_grid", { grid_id: id });
      if (others.total) dialogs.addDocuments(others);
      else toast(`Every document of “${grid.collection}” is in this grid.`);
    },
    read,
    "review-row": () => change("review_row", { document_id: rowAt().id }),
    "remove-row": (_, { id: document_id, name } = rowAt()) =>
      confirmRemoval("Remove this row?", `Its cells will be gone, with their corrections. “${name}” stays in the library.`, "Remove", () => change("remove_row", { document_id })),
    rename: () => openDialog({ title: "Rename grid", value: grid.name, button: "Rename", act: (title) => change("rename_grid", { title }) }),
    "keep-columns": () => saveAsSet(call, grid.columns, grid.name),
    delete: () =>
      confirmRemoval("Delete this grid?", `“${grid.name}” will be gone for good, with its corrections. Your documents stay.`, "Delete", () =>
        call("delete_grid", { grid_id: id }).then(() => set({ grid: null })),
      ),
    export: async ({ value: format }) => {
      const { name } = grid;
      const reply = await inTurn(() => fetch(`rag/grids/${encodeURIComponent(id)}/export?format=${format}`));
      if (!reply.ok) throw new Error((await reply.json()).error.message);
      download(name, format, await reply.blob());
    },
  });
  search.addEventListener("input", () => arrange({ text: search.value }));
  search.addEventListener("keydown", (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing || !grid) return;
    event.preventDefault();
    table.moveTo({ ...table.place(), row: order[0] ?? null });
  });
  status.addEventListener("change", () => arrange({ status: status.value }));

  const changing = (act) => () => current() && (grid.writable ? act() : toast("You can read this grid, but not change it."));
  const KEYS = {
    n: ({ shiftKey }) => nextUnsure(shiftKey),
    e: changing(pane.edit),
    f2: changing(pane.edit),
    r: changing(review),
    u: changing(undo),
    "/": () => search.focus(),
    "?": () => find(".grid-keys").showModal(),
  };
  addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, altKey } = event;
    const inTable = page.querySelector(".matrix").contains(target);
    if (!grid || altKey || !(inTable || (pane.isOpen() && target.closest("#source"))) || target.closest("form, input, select")) return;
    const key = event.key.toLowerCase();
    const copy = () => copyText(table.element().firstElementChild.textContent).then(() => toast("Copied"));
    const act = ctrlKey || metaKey ? key === "c" && inTable && getSelection().isCollapsed && copy : key === " " && inTable ? KEYS.r : KEYS[key];
    if (!act) return;
    event.preventDefault();
    reporting(act)(event);
  });

  /** Null closes it. */
  return function open(wanted) {
    if (wanted === id) return;
    if (pane.isOpen() || (id && state.source?.document)) set({ source: null });
    clearTimeout(timer);
    [id, grid, order, trouble.hidden] = [wanted, null, [], true];
    page.toggleAttribute("data-loaded", false);
    table.clear();
    arrange(noFilters());
    inTurn(fetchChanges);
  };
}
