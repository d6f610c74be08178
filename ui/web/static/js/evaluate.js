// The Evaluate tab: one of its pages at a time, redrawn while a run is going.

import { openDialog } from "./dialog.js";
import { fieldValues, newestOnly, onAction, patch, reporting } from "./dom.js";
import { download } from "./files.js";
import { mountPlan } from "./plan.js";
import { announce, follow, listen, set, state, until } from "./state.js";
import { toast } from "./toast.js";

const POLL_MILLISECONDS = 1000;
const TABS = ["saved", "log", "prices", "new"];

function addressedPage() {
  const ids = state.run?.split(" ") ?? [];
  if (ids.length) return ids.length > 1 ? { name: "comparison", values: { ids } } : { name: "run", values: { id: ids[0] } };
  return { name: TABS.includes(state.tab) ? state.tab : "runs", values: {} };
}

export function mount({ element, call }) {
  const section = element.querySelector(".evaluate");
  const shown = section.querySelector(".shown");
  const form = section.querySelector(".plan");
  let page = addressedPage();
  let planned = null;
  let timer;

  const refresh = reporting(
    newestOnly(
      async (wanted = page) => wanted.name !== "new" && { wanted, ...(await call(`show_${wanted.name}`, wanted.values)) },
      (view) => {
        clearTimeout(timer);
        if (!view || view.wanted !== page) return;
        patch(shown, view.html);
        if (view.working && !section.hidden) timer = setTimeout(refresh, POLL_MILLISECONDS);
      },
    ),
  );

  function show() {
    const isForm = page.name === "new";
    shown.replaceChildren();
    [shown.hidden, form.hidden, section.scrollTop] = [isForm, !isForm, 0];
    for (const button of section.querySelectorAll("[data-action=go]")) button.ariaCurrent = button.value === (state.tab ?? "runs") ? "page" : null;
    return isForm ? showForm() : refresh();
  }

  const showForm = reporting(async () => {
    await until("collection", Boolean);
    planned ??= mountPlan(form, call, started);
    await planned.catch((error) => {
      if (!form.children.length) planned = null;
      throw error;
    });
  });

  function go(name, values = {}, isStep = true) {
    page = { name, values };
    set({ tab: TABS.includes(name) ? name : null, run: values.id ?? values.ids?.join(" ") ?? null, source: null }, { isStep });
    return show();
  }

  function change(values) {
    page = { ...page, values: { ...page.values, ...values } };
    if (values.ids) set({ run: values.ids.join(" ") });
    return refresh();
  }

  const started = (ids) => (ids.length === 1 ? go("run", { id: ids[0] }) : go("runs"));
  const labelOf = (button) => button.closest("[data-label]").dataset.label;
  const decide = (action, title, detail, word) => (button) =>
    openDialog({
      title,
      detail: `${detail(labelOf(button))} Say why, for the log.`,
      value: "",
      button: word,
      act: async (why) => {
        const notices = await call(action, { id: button.value, why });
        if (action !== "reject_run") announce("defaults-changed");
        await go("log", { notices });
      },
    });
  const confirmDeletion = (action, title, detail, next) => ({ value: id }) =>
    openDialog({ title, detail, button: "Delete", danger: true, act: () => call(action, { id }).then(() => go(next, {}, false)) });

  onAction(section, {
    go: ({ value }) => go(value),
    new: () => go("new"),
    run: ({ value }) => go("run", { id: value }),
    more: () => change({ pages: (page.values.pages ?? 1) + 1 }),
    everything: ({ value }) => change({ everything: Boolean(value) }),
    result: (button) => {
      const values = { id: button.dataset.id, position: button.value };
      set({ source: { report: { title: "One question", action: "show_result", values }, opener: button } });
    },
    compare: () => {
      const ids = [...shown.querySelectorAll(":checked")].map(({ value }) => value).reverse(); // the oldest is the baseline
      return ids.length < 2 ? toast("Tick at least two runs.") : go("comparison", { ids });
    },
    baseline: ({ value }) => change({ ids: [value, ...page.values.ids.filter((id) => id !== value)] }),
    export: async ({ value: format, dataset }) => {
      const { file_name: name, text } = await call("export_runs", { ids: dataset.ids.split(" "), format });
      download(name.replace(/\.\w+$/, ""), format, text);
    },
    stop: ({ value: id }) => call("stop_run", { id }).then(() => refresh()),
    resume: ({ value: id }) => call("resume_run", { id }).then(() => refresh()),
    delete: confirmDeletion("delete_run", "Delete this run?", "Its answers and figures will be gone. Decisions on it stay in the log.", "runs"),
    repeat: ({ value: id }) => call("repeat_run", { id }).then(started),
    promote: async (button) => {
      const { yours, everyones } = await call("promotion_effects", { id: button.value });
      const detail = () => (everyones ? `${yours} ${everyones}` : yours);
      decide("promote_run", "Make this the default?", detail, everyones ? "Change it for everyone" : "Approve")(button);
    },
    reject: decide("reject_run", "Reject this run?", (label) => `“${label}” is noted as not good enough. Nothing else changes.`, "Reject"),
    rollback: decide("roll_back", "Roll this decision back?", (label) => `Things return to how they were before the decision on “${label}”.`, "Roll back"),
    rerun: ({ value: id }) => call("rerun_saved", { id }).then(started),
    unsave: confirmDeletion("delete_saved", "Delete this saved evaluation?", "Its runs stay.", "saved"),
    webhook: ({ value: id }) =>
      openDialog({
        title: "Webhook",
        detail: "The Slack or Teams address to which each run's summary is posted. Leave it empty to post nothing.",
        value: "",
        optional: true,
        button: "Save",
        act: (address) => call("set_webhook", { id, address: address || null }).then(() => refresh()),
      }),
    price: () => shown.querySelector("ul").append(shown.querySelector("template").content.cloneNode(true)),
    unprice: (button) => button.closest("li").remove(),
  });
  shown.addEventListener(
    "submit",
    reporting(async (event) => {
      event.preventDefault();
      await call("save_prices", { prices: [...shown.querySelectorAll("li")].map(fieldValues) });
      toast("Prices saved");
    }),
  );

  follow(["view"], () => {
    section.hidden = state.view !== "evaluate";
    if (section.hidden) clearTimeout(timer);
    else if (page.name !== "prices" || !shown.querySelector("form")) show(); // prices may be half edited
  });
  listen("travelled", () => {
    const wanted = addressedPage();
    if (wanted.name === page.name && (page.values.id ?? page.values.ids?.join(" ") ?? null) === state.run) return;
    page = wanted;
    shown.replaceChildren();
    if (!section.hidden) show();
  });
}
