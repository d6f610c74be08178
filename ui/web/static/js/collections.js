// Switching, making, renaming and deleting collections.

import { addressed } from "./address.js";
import { openDialog } from "./dialog.js";
import { newestOnly, onAction, reporting } from "./dom.js";
import { openMenu } from "./menu.js";
import { announce, listen, set, state } from "./state.js";
import { storedTicks } from "./ticks.js";
import { toast } from "./toast.js";

export function mount({ element, call }) {
  const select = element.querySelector("select");
  const menu = element.querySelector(".menu");

  const open = reporting(
    newestOnly(
      async (wanted) => {
        const known = wanted === state.collection ? state.collectionId : null; // it may have been renamed elsewhere
        return { wanted, known, ...(await call("open_collection", { name: wanted, collection_id: known })) };
      },
      ({ wanted, known, id, name, names, access }) => {
        if (names.join("\n") !== [...select.options].map(({ value }) => value).join("\n")) {
          select.replaceChildren(...names.map((name) => new Option(name, name)));
        }
        select.value = name;
        element.closest("#footnote").dataset.access = access;
        if (wanted && wanted !== name && !(known && known === id)) toast(`There is no collection “${wanted}” now. Showing “${name}”.`);
        if (known && known !== id) announce("collection-gone");
        if (name === state.collection && id === state.collectionId) return;
        // In one step, so that no question goes to this collection with another's ticks.
        set({ collection: name, collectionId: id, library: null, ticks: storedTicks(id) });
      },
    ),
  );

  onAction(element, {
    menu: (button) => openMenu(menu, button),
    create: () =>
      openDialog({
        title: "New collection",
        detail: "A question searches one collection at a time.",
        value: "",
        button: "Create",
        act: (name) => call("create_collection", { name }).then(open),
      }),
    rename: () =>
      openDialog({
        title: "Rename collection",
        value: state.collection,
        button: "Rename",
        act: (name) =>
          call("rename_collection", { name: state.collection, new_name: name }).then(open),
      }),
    share: () => announce("share-collection"),
    sync: () => announce("sync-folder"),
    quotes: async () => {
      const quoted = await call("old_quotes", { remove: false });
      if (!quoted) return toast("No conversation quotes a deleted or replaced document.");
      openDialog({
        title: "Remove old quotes?",
        detail: `What came from deleted or replaced documents will be removed for good from ${quoted}.`,
        button: "Remove",
        danger: true,
        act: () => call("old_quotes", { remove: true }).then(() => announce("quotes-removed")),
      });
    },
    delete: async () => {
      const quoted = await call("collection_quotes", { name: state.collection });
      openDialog({
        title: "Delete this collection?",
        detail: `“${state.collection}” and its documents will be removed from Footnote. Your own files stay where they are.`,
        option: quoted && `Also remove their quotes, and what rests on them, from ${quoted}`,
        button: "Delete",
        danger: true,
        act: async (_, forget_quotes) => {
          await call("delete_collection", { name: state.collection, forget_quotes });
          if (forget_quotes) announce("quotes-removed");
          set({ collection: null, library: null });
          await open(null);
          announce("collection-gone");
        },
      });
    },
  });

  select.addEventListener("change", () => open(select.value));
  addEventListener("focus", () => state.collection && open(state.collection));
  listen("open-collection", open);
  listen("travelled", ({ collection }) => collection && collection !== state.collection && open(collection));
  open(addressed().collection);
}
