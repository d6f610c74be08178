// The browser's end of bridge.py: gives each panel's script its element, its actions and its stream.

const UNREACHABLE = "Footnote's server did not answer. Check that it is still running.";
const LOST_AFTER_SECONDS = 15; // of silence; the server sends a value each second

export async function connect(name, gradio) {
  const { mount } = await import(`./${name}.js`);
  mount({ element: gradio.element, call: caller(gradio), stream: streamer(gradio) });
}

// A session that has ended is no failure here: session.js takes the tab to the sign-in form.
const isReachable = () => fetch("rag/me").then(({ ok }) => ok, () => false);

function caller({ server }) {
  return async (action, values = {}) => {
    const reply = await server[action](values); // Gradio gives undefined for any failure
    if (!reply) throw new Error(UNREACHABLE);
    if (reply.error) throw new Error(reply.error);
    return reply.result;
  };
}

/** One stream at a time. It calls `onState` for each state and resolves with the last. */
function streamer({ trigger, props, watch }) {
  let tickets = 0;
  let receive = () => {};
  watch("value", () => props.value?.ticket === tickets && receive(JSON.parse(JSON.stringify(props.value))));
  return (values, onState) =>
    new Promise((resolve, reject) => {
      let silence = 0;
      const watchdog = setInterval(async () => {
        const lost = ++silence > LOST_AFTER_SECONDS || (silence > 2 && !(await isReachable()));
        if (lost) deliver({ finished: true, error: UNREACHABLE });
      }, 1000);
      const deliver = ({ state, finished, error }) => {
        silence = 0;
        if (state) onState(state); // the last one too: it may be the only one that is seen
        if (!finished) return;
        clearInterval(watchdog);
        if (receive === deliver) receive = () => {};
        if (error) reject(new Error(error));
        else resolve(state);
      };
      receive = deliver;
      trigger("submit", { ticket: ++tickets, arguments: values });
    });
}
