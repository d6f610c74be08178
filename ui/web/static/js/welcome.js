// The empty conversation: where to drop files, and questions to try.

import { newestOnly, onAction, patch, reporting } from "./dom.js";
import { pickFiles } from "./files.js";
import { announce, follow, set, state, until } from "./state.js";

export function mount({ element, call }) {
  const section = element.querySelector(".welcome");
  let greeted = null;
  let preparing = false;

  const greet = reporting(newestOnly((values) => call("greet", values), ({ html }) => patch(section, html)));
  follow(["empty", "library"], () => {
    section.hidden = !state.empty;
    if (!state.empty || !state.library || preparing) return;
    const values = { collection: state.collection, documents: state.library.usable, reading: state.library.unread > 0 };
    if (JSON.stringify(values) !== greeted) greet(values);
    greeted = JSON.stringify(values);
  });

  onAction(element, {
    files: () => pickFiles(),
    suggested: ({ value }) => announce("ask", { question: value }),
    sample: async ({ dataset: { question } }) => {
      if (preparing) return;
      const status = section.querySelector(".sample-status");
      preparing = true;
      status.textContent = "Reading the sample documents…";
      try {
        const collection = await call("add_samples");
        announce("open-collection", collection);
        await until("collection", (name) => name === collection);
        set({ library: null });
        announce("documents-changed");
        await until("library", (library) => library?.unread === 0);
        if (state.collection !== collection || !state.empty) return; // the user has moved on
        announce("ask", { question });
      } finally {
        preparing = false;
        status.textContent = "";
      }
    },
  });
}
