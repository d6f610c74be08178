// The signed-in user's account, and sharing the open collection. Without accounts it shows nothing.

import { onAction, patch, reporting } from "./dom.js";
import { say } from "./message.js";
import { listen, state } from "./state.js";

export function mount({ element, call }) {
  const dialog = element.querySelector("dialog");
  const body = dialog.querySelector(".team-body");
  const failure = dialog.querySelector(".dialog-error");
  let collection;

  async function open(action, values) {
    const { html } = await call(action, values);
    body.replaceChildren();
    patch(body, html);
    failure.textContent = "";
    dialog.showModal();
  }

  /** A toast would be hidden behind the dialog. */
  async function change(work) {
    try {
      failure.textContent = "";
      await work();
    } catch (error) {
      say(failure, error.message);
    }
  }
  const redraw = async (action, values) => patch(body, (await call(action, values)).html);

  async function changePassword({ again, ...values }) {
    if (again !== values.password) throw new Error("The two new passwords differ. Nothing was changed.");
    await call("change_password", values);
    dispatchEvent(new Event("password-changed"));
  }

  onAction(element, {
    account: () => open("show_account"),
    close: () => dialog.close(),
    revoke: (button) => change(() => redraw("revoke_token", { id: button.closest("li").dataset.key })),
    "sign-out": async () => {
      const response = await fetch("sign-out", { method: "POST" }).catch(() => null);
      if (!response?.ok) throw new Error("The server did not answer, so you are still signed in.");
      dispatchEvent(new Event("signed-out"));
    },
  });

  body.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    change(async () => {
      if (event.target.name === "password") return changePassword(values);
      await redraw("add_token", values);
      event.target.reset();
      body.querySelector(".new-token input").select();
    });
  });

  body.addEventListener("change", ({ target }) => {
    if (!target.matches("select")) return;
    const share = { user: target.closest("li").dataset.key, access: target.value };
    change(() => redraw("set_share", { collection, share }).finally(() => (target.value = target.querySelector("[selected]").value)));
  });

  dialog.addEventListener("close", () => body.replaceChildren()); // a new token must not stay in the page
  listen("share-collection", reporting(() => open("show_shares", { collection: (collection = state.collection) })));

  reporting(async () => {
    const { name, isAdmin } = await call("who_am_i");
    const page = element.closest("#footnote");
    page.toggleAttribute("data-signed-in", Boolean(name));
    page.toggleAttribute("data-member", !isAdmin);
    element.querySelector(".me").hidden = !name;
    element.querySelector(".me span").textContent = name;
  })();
}
