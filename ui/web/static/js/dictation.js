// Dictating a question. The clip goes to Footnote's own server, and the words into the box, unsent.

import { onAction } from "./dom.js";

const NO_MICROPHONE = "No microphone was found. Connect one, and try again.";
const REASONS = {
  NotAllowedError: "The microphone is blocked. Allow it in this site's settings, beside the address, and try again.",
  NotFoundError: NO_MICROPHONE,
  OverconstrainedError: NO_MICROPHONE,
  NotReadableError: "The microphone could not be started. Another program may be using it.",
};

function obstacle() {
  if (!isSecureContext) return "Browsers allow the microphone only over HTTPS or on localhost, and this page is on neither.";
  if (!navigator.mediaDevices || !window.MediaRecorder) return "This browser cannot record sound.";
  if (document.featurePolicy?.allowsFeature("microphone") === false) {
    return "A proxy in front of Footnote forbids the microphone. Its Permissions-Policy header needs microphone=(self).";
  }
}

/** `write` is given the words, and `fail` a reason, or null to take it away. Gives the way to cancel. */
export function offerDictation(element, call, { write, fail }) {
  const button = element.querySelector("[data-action=dictate]");
  const bar = element.querySelector(".dictation");
  const [label, clock] = [bar.querySelector("[role=status]"), bar.querySelector("time")];
  let underWay = null;
  let recorder = null;

  function show(stage, words = "") {
    [bar.hidden, bar.dataset.stage, clock.textContent] = [!stage, stage, ""];
    if (label.textContent !== words) label.textContent = words;
    button.ariaPressed = stage === "recording";
    button.ariaDisabled = stage === "waiting";
  }

  function eachSecond(signal, work) {
    const timer = setInterval(work, 1000);
    signal.addEventListener("abort", () => clearInterval(timer));
    return () => clearInterval(timer);
  }

  async function record(signal, longest) {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
      throw new Error(REASONS[error.name] ?? `The microphone could not be started (${error.name}).`);
    });
    const release = () => stream.getTracks().forEach((track) => track.stop());
    if (signal.aborted) release();
    signal.throwIfAborted();
    signal.addEventListener("abort", release); // which stops the recorder too
    const own = (recorder = new MediaRecorder(stream));
    const clip = new Promise((resolve) => (own.ondataavailable = ({ data }) => resolve(data)));
    own.start();
    show("recording", "Recording");
    const began = Date.now();
    const stopClock = eachSecond(signal, () => {
      const seconds = Math.round((Date.now() - began) / 1000);
      clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
      if (seconds >= longest - 2) own.stop();
    });
    return clip.finally(stopClock).finally(release);
  }

  async function transcribe(signal, clip) {
    signal.throwIfAborted();
    if (bar.contains(document.activeElement)) button.focus(); // Done is about to go
    show("waiting", "Writing down your words…");
    eachSecond(signal, async () => {
      const { fetching } = await call("dictation_state").catch(() => ({}));
      if (!signal.aborted) show("waiting", fetching ?? "Writing down your words…");
    });
    const address = `rag/dictation?${new URLSearchParams({ language: navigator.language })}`;
    const headers = { "Content-Type": "application/octet-stream" };
    const response = await fetch(address, { method: "POST", body: clip, headers, signal }).catch(() => {
      throw new Error("Footnote's server did not answer. Check that it is still running.");
    });
    const reply = await response.json().catch(() => ({}));
    if (!response.ok) throw new Error(reply.error?.message ?? `The clip could not be sent (${response.status}).`);
    return reply.text;
  }

  async function dictate() {
    const { signal } = (underWay = new AbortController());
    fail(null);
    try {
      // Asked first, so that nobody speaks in vain.
      const { refusal, longest } = obstacle() ? { refusal: obstacle() } : await call("dictation_state");
      if (refusal) throw new Error(refusal);
      signal.throwIfAborted();
      show("waiting", "Waiting for the microphone…");
      write(await transcribe(signal, await record(signal, longest)));
    } catch (error) {
      if (!signal.aborted) fail(error.message);
    }
    if (!signal.aborted) end();
  }

  function end() {
    if (bar.contains(document.activeElement)) button.focus();
    underWay?.abort();
    underWay = recorder = null;
    show("");
  }

  const toggle = () => (underWay ? recorder?.stop() : dictate());
  onAction(element, { dictate: toggle, "finish-dictation": toggle, "cancel-dictation": end });
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Escape" || !underWay) return;
      event.preventDefault();
      end();
    },
    true,
  );
  return end;
}
