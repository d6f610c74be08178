// A recording in the source pane: its player, and the transcript that follows it and seeks in it.

const mounted = new WeakMap(); // a transcript that still grows is patched into the same view again

/** False if `view` holds no recording. Its own classes carry the state, which a patch would wipe from others. */
export function showRecording(view) {
  const transcript = view.querySelector(".spoken");
  const media = view.querySelector(".player");
  if (!transcript) return false;
  if (!mounted.has(transcript)) mounted.set(transcript, mount(view, transcript, media));
  mounted.get(transcript)();
  return true;
}

/** A player that has only left the page would go on loading. */
export function stopPlaying(view) {
  const media = view?.querySelector(".player");
  media?.removeAttribute("src");
  media?.load();
}

function mount(view, transcript, media) {
  const lines = transcript.getElementsByClassName("line");
  const startOf = (line) => Number(line.dataset.start);
  const centre = (line, behavior) => {
    const [box, own] = [transcript.getBoundingClientRect(), line.getBoundingClientRect()];
    transcript.scrollBy({ top: own.top - box.top - Math.max((box.height - own.height) / 3, 0), behavior });
  };
  const isInView = (line) => {
    const [box, own] = [transcript.getBoundingClientRect(), line.getBoundingClientRect()];
    return own.bottom > box.top && own.top < box.bottom;
  };
  const cited = transcript.querySelector("mark")?.closest(".line");
  if (cited) centre(cited);
  if (!media) return () => {};

  let current = cited;
  /** Whoever has scrolled away to read is left there, until they seek. */
  function follow({ type } = {}) {
    // A browser rounds the time that it was given, sometimes down.
    const now = media.readyState ? media.currentTime + 0.02 : Number(transcript.dataset.moment);
    const line = current && startOf(current) <= now && now - startOf(current) < 0.05 ? current : [...lines].findLast((each) => startOf(each) <= now);
    if (line && line !== current && (type === "seeking" || !current || isInView(current))) {
      centre(line, type === "seeking" || matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth");
    }
    if (current) current.ariaCurrent = null;
    if ((current = line)) current.ariaCurrent = "true";
  }
  media.currentTime = Number(transcript.dataset.moment);
  media.addEventListener("timeupdate", follow);
  media.addEventListener("seeking", follow);
  media.addEventListener("error", () => view.classList.add("unplayable"));
  media.addEventListener("loadedmetadata", () => {
    view.classList.toggle("has-picture", media.videoWidth > 0);
    if (current) centre(current);
  });

  const play = () => media.play().catch(() => {}); // the error event has said why
  function seek(line) {
    if (media.error) return;
    if (current) current.ariaCurrent = null;
    current = line; // so that it does not move from under the pointer
    media.currentTime = startOf(line);
    play();
  }
  transcript.addEventListener("click", ({ target }) => {
    const line = target.closest(".line");
    if (line && (target.closest("button") || getSelection().isCollapsed)) seek(line);
  });
  // The transcript is one stop for Tab, however long it is.
  transcript.addEventListener("keydown", (event) => {
    const own = event.target.closest(".line");
    const from = own ?? current ?? lines[0];
    if (!from || media.error) return;
    const to = { ArrowDown: from.nextElementSibling, ArrowUp: from.previousElementSibling, Home: lines[0], End: lines[lines.length - 1] };
    if (event.key in to) (to[event.key] ?? from).querySelector("button")?.focus();
    else if (event.key === " ") media.paused ? play() : media.pause();
    else if (event.key === "Enter") seek(from);
    else return;
    event.preventDefault();
  });
  return follow;
}
