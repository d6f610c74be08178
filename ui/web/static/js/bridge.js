// The browser's end of bridge.py: gives each panel's script its element, its actions and its stream.

const UNREACHABLE = "Footnote's server did not answer. Check that it is still running.";

export async function connect(name, gradio) {
  const { mount } = await import(`./${name}.js`);
  mount({ element: gradio.element, call: caller(gradio), stream: streamer(name, gradio) });
}

function caller({ server }) {
  return async (action, values = {}) => {
    const reply = await server[action](values); // Gradio gives undefined for any failure
    if (!reply) throw new Error(UNREACHABLE);
    if (reply.error) throw new Error(reply.error);
    return reply.result;
  };
}

/** One stream at a time. It calls `onState` for each state and resolves with the last. */
function streamer(name, { trigger, props, watch }) {
  let tickets = 0;
  let open = null;
  watch("value", () => {
    const { ticket, state, finished, error } = props.value ?? {};
    if (!open || ticket !== open.ticket) return;
    const { onState, resolve, reject } = open;
    if (finished || error) open = null;
    if (error) reject(new Error(error));
    else (finished ? resolve : onState)(JSON.parse(JSON.stringify(state)));
  });
  addEventListener(`stream-failed:${name}`, () => {
    open?.reject(new Error(UNREACHABLE));
    open = null;
  });
  return (values, onState) =>
    new Promise((resolve, reject) => {
      open = { ticket: ++tickets, onState, resolve, reject };
      trigger("submit", { ticket: open.ticket, arguments: values });
    });
}
