// The open collection's documents, with live progress.

import { correctAbout } from "./about.js";
import { addingActions } from "./adding.js";
import { openDialog } from "./dialog.js";
import { debounced, newestOnly, onAction, patch, reporting } from "./dom.js";
import { pickFiles } from "./files.js";
import { isFiltered, mountFilters } from "./filters.js";
import { mountPaging } from "./paging.js";
import { announce, follow, listen, set, state, until } from "./state.js";
import { changeTicks, choose, isTicked } from "./ticks.js";
import { upload } from "./upload.js";

const SEARCH_FROM = 9; // documents; fewer are quicker to scan by eye
const POLL_MILLISECONDS = { working: 700, idle: 5000 };

export function mount({ element, call }) {
  const list = element.querySelector(".rows");
  const search = element.querySelector(".search input");
  const tickAll = element.querySelector(".tick-all input");
  let seen = null; // the digest of the rows on show
  let onlyFailed = false;
  let timer;
  const filters = mountFilters(element);
  const paging = mountPaging(element.querySelector(".paging"), list, refresh);

  const sought = () => ({ search: search.value.trim(), only_failed: onlyFailed });

  const load = newestOnly(async () => {
    const { collection, ticks } = state;
    const page = paging.wanted(JSON.stringify([sought(), ticks.filters]));
    return { collection, ticks, ...(await call("list_documents", { collection, ...sought(), page, ...ticks, seen })) };
  }, show);

  async function refresh() {
    clearTimeout(timer);
    if (!state.collection) return;
    // A failure may mean that another tab deleted the collection. Opening it again tells, and says so.
    await load().catch(() => state.collection && announce("open-collection", state.collection));
    clearTimeout(timer);
    if (!document.hidden) timer = setTimeout(refresh, POLL_MILLISECONDS[state.library?.working ? "working" : "idle"]);
  }

  function show({ collection, ticks, rows, paging: place, summary, encoders, types, id, choices, ticked, listed, ...counts }) {
    if (collection !== state.collection) return;
    if (id !== state.collectionId) return announce("open-collection", collection); // stored just now, or made anew
    if (rows) patch(list, rows.html);
    seen = rows?.digest ?? seen;
    paging.show(place);
    patch(element.querySelector(".summary"), summary);
    onlyFailed &&= Boolean(element.querySelector("[data-action=failed]"));
    patch(element.querySelector(".encoders"), encoders);
    filters.showTypes(types);
    search.closest(".narrow").hidden = counts.total < SEARCH_FROM && !search.value && !filters.isOpen();
    if (ticks === state.ticks) {
      showCount(ticked, listed, counts);
      const known = (list) => JSON.stringify(list, ["id", "name", "version"]);
      if (known(choices) !== known(ticks.choices)) changeTicks({ choices });
    }
    set({ library: counts });
  }

  function showTicks() {
    for (const box of list.querySelectorAll("input")) {
      const { key, holders } = box.closest("li").dataset;
      box.checked = isTicked([key, ...holders.split(" ")]);
    }
    tickAll.closest(".tick-all").hidden = !state.library?.total;
  }

  function showCount(ticked, listed, { usable }) {
    const isAll = listed.ticked === listed.usable;
    Object.assign(tickAll, { checked: listed.ticked > 0 && isAll, indeterminate: listed.ticked > 0 && !isAll });
    tickAll.nextElementSibling.textContent = `${ticked.toLocaleString()} of ${usable.toLocaleString()} included`;
  }

  /** What a filter or the search hides keeps its tick. */
  async function tickListed() {
    const { collection, ticks } = state;
    const ticked = tickAll.checked;
    if (!isFiltered() && !sought().search && !onlyFailed) return changeTicks({ all: ticked, choices: [] });
    const choices = await call("tick_matching", { collection, ...sought(), ticks, ticked });
    if (collection === state.collection) choose(choices);
  }

  onAction(element, {
    ...addingActions(element, call),
    files: () => pickFiles(),
    folder: () => pickFiles({ folder: true }),
    open: (button) => set({ source: { document: button.closest("li").dataset.key, opener: button }, sidebarOpen: false }),
    study: (button) => {
      const { key: id, name, version } = button.closest("li").dataset;
      if (!button.closest("li").querySelector("input").checked) choose([{ id, name, version, ticked: true }]);
      set({ sidebarOpen: false, view: null });
      announce("ask", { question: `Study cards on: ${name}`, route: "cards" });
    },
    filter: filters.toggle,
    rebuild: () => call("rebuild_index").then(refresh),
    turn: ({ value }) => paging.turn(Number(value)),
    failed: (button) => {
      onlyFailed = button.ariaPressed !== "true";
      refresh();
    },
    about: async (button) => {
      const id = button.closest("li").dataset.key;
      correctAbout(element.querySelector(".correcting"), await call("about_document", { id }), async (about) => {
        await call("correct_document", { id, about });
        if (state.source?.document === id) set({ source: { ...state.source } });
        await refresh();
      });
    },
    remove: async (button) => {
      const { key: id, name } = button.closest("li").dataset;
      const [quoted, saved] = await Promise.all([call("document_quotes", { id }), call("saved_answers_of", { id })]);
      const staying = saved.length ? ` Saved answers that were written from it stay until you remove them: “${saved.join("”, “")}”.` : "";
      openDialog({
        title: "Remove this document?",
        detail: `“${name}” will be removed from Footnote. If you have it as a file, that stays where it is.${staying}`,
        option: quoted && `Also remove its quotes, and what rests on them, from ${quoted}`,
        button: "Remove",
        danger: true,
        act: async (_, forget_quotes) => {
          await call("remove_document", { id, forget_quotes });
          // It has not moved, so a copy of it is not to inherit its choice.
          changeTicks({ choices: state.ticks.choices.map((each) => (each.id === id ? { ...each, version: "" } : each)) });
          if (forget_quotes) announce("quotes-removed");
          if (state.source?.document === id) set({ source: null });
          await refresh();
        },
      });
    },
  });
  list.addEventListener("change", ({ target }) => {
    const { key: id, name, version } = target.closest("li").dataset;
    choose([{ id, name, version, ticked: target.checked }]);
  });
  tickAll.addEventListener("change", reporting(tickListed));
  search.addEventListener("input", debounced(refresh));
  document.addEventListener("visibilitychange", refresh);
  listen("documents-changed", refresh);
  follow(["ticks", "library"], showTicks);
  listen("changed:ticks", refresh);
  follow(["collection", "collectionId"], () => {
    [seen, onlyFailed, search.value] = [null, false, ""];
    paging.reset();
    filters.restore();
    list.replaceChildren();
    refresh();
  });
  acceptUploads(element.querySelector(".uploading"), call);
}

function acceptUploads(box, call) {
  let queue = Promise.resolve();
  const showProgress = (sent, total) => {
    box.hidden = false;
    box.firstChild.textContent = total === 1 ? "Uploading" : `Uploaded ${sent} of ${total} files`;
    if (sent) box.lastChild.value = sent / total;
    else box.lastChild.removeAttribute("value");
  };
  listen("upload", async (files) => {
    await until("collection", Boolean);
    const { collection, collectionId } = state;
    const currentName = () => call("current_name", { collection, collection_id: collectionId ?? null });
    if (matchMedia("(max-width: 860px)").matches) set({ sidebarOpen: true });
    queue = queue.then(() => upload(files, currentName, showProgress)).finally(() => (box.hidden = true));
  });
  addEventListener("beforeunload", (event) => box.hidden || event.preventDefault());
}
