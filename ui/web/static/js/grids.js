// The Review view: the collection's grids, the form for a new one, or an open one.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { follow, listen, navigate, set, state } from "./state.js";

const POLL_MILLISECONDS = 2000;
const NEW = "new"; // in the address, in place of a grid's id

export function mount({ element, call }) {
  const section = element.querySelector(".grids");
  let ready = null;
  follow(["view", "grid", "collection"], () => {
    section.hidden = state.view !== "review";
    element.closest("#footnote").toggleAttribute("data-grid-open", !section.hidden && Boolean(state.grid) && state.grid !== NEW);
    if (!section.hidden) ready ??= build(section, call);
    reporting(async () => (await ready)?.())();
  });
  listen("open-as-grid", reporting(async (answer) => navigate({ view: "review", grid: await call("grid_from_answer", answer), source: null })));
}

/** At the first visit, so that the chat loads none of it. */
async function build(section, call) {
  const [{ mountForm }, { mountGrid }] = await Promise.all([import("./grid-form.js"), import("./grid-open.js")]);
  section.replaceChildren(section.querySelector("template").content);
  const [list, form, page] = section.children;
  const showForm = mountForm(form, call, (grid) => set({ grid }));
  const openGrid = mountGrid(page, call);
  let timer;

  const refresh = reporting(
    newestOnly(
      () => call("list_grids", { collection: state.collection }),
      ({ html, working }) => {
        clearTimeout(timer);
        patch(list, html);
        if (working && !list.hidden) timer = setTimeout(refresh, POLL_MILLISECONDS);
      },
    ),
  );
  onAction(section, { go: ({ dataset }) => navigate({ grid: dataset.grid || null, sidebarOpen: false }) });

  return () => {
    const wanted = section.hidden ? null : state.grid === NEW ? form : state.grid ? page : list;
    const arrives = wanted?.hidden;
    for (const part of section.children) part.hidden = part !== wanted;
    // Behind another view a grid keeps its place and its filters.
    if (!section.hidden) openGrid(wanted === page ? state.grid : null);
    if (wanted === list && state.collection) refresh();
    if (wanted === form && arrives) showForm();
  };
}
