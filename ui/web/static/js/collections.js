// Switching, making, renaming and deleting collections.

import { openDialog } from "./dialog.js";
import { newestOnly, onAction, reporting } from "./dom.js";
import { openMenu } from "./menu.js";
import { listen, set, state } from "./state.js";
import { toast } from "./toast.js";

export function mount({ element, call }) {
  const select = element.querySelector("select");
  const menu = element.querySelector(".menu");

  const open = reporting(
    newestOnly(
      async (wanted) => ({ wanted, ...(await call("open_collection", { name: wanted })) }),
      ({ wanted, name, names }) => {
        if (names.join("\n") !== [...select.options].map(({ value }) => value).join("\n")) {
          select.replaceChildren(...names.map((name) => new Option(name, name)));
        }
        select.value = name;
        if (wanted && wanted !== name) toast(`There is no collection “${wanted}” now. Showing “${name}”.`);
        if (name !== state.collection) set({ collection: name, library: null });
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
    delete: () =>
      openDialog({
        title: "Delete this collection?",
        detail: `“${state.collection}” and its documents will be removed from Footnote. Your own files stay where they are.`,
        button: "Delete",
        danger: true,
        act: async () => {
          await call("delete_collection", { name: state.collection });
          set({ collection: null, library: null });
          await open(null);
        },
      }),
  });

  select.addEventListener("change", () => open(select.value));
  addEventListener("focus", () => state.collection && open(state.collection));
  listen("open-collection", open);
  open(new URLSearchParams(location.search).get("collection"));
}
