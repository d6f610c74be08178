// The folders that the open collection follows. The panel takes no room until there is one.

import { openDialog } from "./dialog.js";
import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { openMenu } from "./menu.js";
import { announce, follow, listen, state } from "./state.js";
import { toast } from "./toast.js";

const POLL_MILLISECONDS = { some: 2000, none: 15000 };

export function mount({ element, call }) {
  const section = element.querySelector(".folders");
  const list = section.querySelector("ul");
  const menu = section.querySelector(".menu");
  let shown = null; // the server's last reply
  let chosen; // the row whose menu was opened
  let timer;

  const load = newestOnly(
    async (collection) => ({ collection, ...(await call("list_folders", { collection })) }),
    (reply) => {
      if (reply.collection !== state.collection) return;
      patch(list, reply.html);
      section.hidden = !reply.total;
      if (shown && shown.version !== reply.version) announce("documents-changed");
      shown = reply;
    },
  );

  async function refresh() {
    clearTimeout(timer);
    if (!state.collection) return;
    await load(state.collection).catch(() => {}); // the documents' panel tells of a lost server or collection
    clearTimeout(timer);
    if (!document.hidden && shown?.allowed !== false) timer = setTimeout(refresh, POLL_MILLISECONDS[shown?.total ? "some" : "none"]);
  }

  // A sync can be long, so no dialog waits for it.
  let running = 0;
  const sync = reporting(async (id, how = {}) => {
    section.ariaBusy = String(++running > 0);
    try {
      const told = await call("sync_folder", { id, ...how });
      if (told) toast(told);
    } finally {
      section.ariaBusy = String(--running > 0);
      await refresh();
    }
  });
  const setWatched = (watch) => call("watch_folder", { id: chosen.key, watch }).then(refresh);

  onAction(element, {
    menu: (button) => {
      chosen = { ...button.closest("li").dataset };
      menu.querySelector("[data-action=watch]").hidden = "watched" in chosen;
      menu.querySelector("[data-action=pause]").hidden = !("watched" in chosen);
      openMenu(menu, button);
    },
    sync: () => sync(chosen.key),
    "bring-back": (button) => sync(button.closest("li").dataset.key, { bring_back: [button.dataset.name] }),
    watch: () => setWatched(true),
    pause: () => setWatched(false),
    remove: () =>
      openDialog({
        title: "Stop syncing this folder?",
        detail: `Changes in ${chosen.path} will no longer follow. Its documents stay in the collection.`,
        button: "Stop syncing",
        act: () => call("remove_folder", { id: chosen.key }).then(refresh),
      }),
    confirm: (button) => {
      const { key, path } = button.closest("li").dataset;
      openDialog({
        title: "Were the files deleted on purpose?",
        detail: `Documents whose files are no longer in ${path} will be removed from Footnote. If a drive is unplugged, plug it in instead.`,
        button: "Remove",
        danger: true,
        act: () => void sync(key, { allow_empty: true }),
      });
    },
  });

  listen("sync-folder", () => {
    if (shown?.allowed === false) return toast("Only an administrator may sync a folder on the server.", { problem: true });
    openDialog({
      title: "Sync a folder",
      detail: "Give its full path, on the computer where Footnote runs. New, changed, renamed and deleted files will follow into this collection. Your files are only read.",
      value: "",
      option: "Sync it once, and do not watch it",
      button: "Sync",
      act: async (typed, once) => {
        const path = typed.replace(/^"(.*)"$/, "$1"); // as Windows copies a path
        const id = await call("add_folder", { collection: state.collection, path, watch: !once });
        await refresh();
        if (once) sync(id);
      },
    });
  });
  document.addEventListener("visibilitychange", refresh);
  follow(["collection"], () => {
    [shown, section.hidden] = [null, true];
    refresh();
  });
}
