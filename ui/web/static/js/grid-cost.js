// A form that starts work on a grid. It says what that will take, and where the text goes, before it starts.

import { debounced, patch } from "./dom.js";
import { say } from "./message.js";
import { mountModel } from "./model-picker.js";

export function pickModel(box, call, provider, model) {
  box.choice = null;
  mountModel(box, (_, { provider, model }) => call("show_grid_model", { provider, model }), provider, model);
}

/** `request()` gives the form's values, or null while it lacks some. `estimate` and `start` are given them. */
export function mountCost(form, { request, estimate = null, start }) {
  const [cost, failure, submit] = [".cost", ".problem", "[type=submit]"].map((selector) => form.querySelector(selector));
  let shown = null; // the request whose cost is on show, as text
  let newest = 0;

  function fail(error) {
    failure.hidden = !error;
    say(failure.querySelector("span"), error?.message ?? "");
  }

  async function refresh() {
    const mine = ++newest;
    const values = await request();
    const reply = values && estimate ? await estimate(values).catch((error) => ({ error })) : {};
    if (mine === newest && form.oninput === changed) { // a dialog's form may serve other work by now
      patch(cost, reply.html ?? "");
      cost.ariaBusy = null;
      if (reply.error) say(cost.appendChild(Object.assign(document.createElement("p"), { className: "remark" })), reply.error.message);
      shown = reply.error ? null : JSON.stringify(values);
    }
    return reply;
  }

  const soon = debounced(() => form.oninput === changed && refresh(), 400);
  function changed() {
    cost.ariaBusy = "true";
    fail(null);
    soon();
  }

  form.oninput = changed;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    try {
      const values = await request();
      if (!values) throw new Error(form.dataset.lacking);
      // No model is called at a cost that has not been seen.
      const { error, uses_model } = JSON.stringify(values) === shown ? {} : await refresh();
      if (error) {
        patch(cost, "");
        throw error;
      }
      if (uses_model) submit.focus();
      else await start(values);
    } catch (error) {
      fail(error);
    }
    submit.ariaBusy = null;
  };
  patch(cost, "");
  fail(null);
  refresh();
  return changed;
}
