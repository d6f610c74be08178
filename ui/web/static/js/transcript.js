// The open conversation's turns, and the answer that is being written.

import { addressed } from "./address.js";
import { newestOnly, patch, reporting } from "./dom.js";
import { announce, listen, navigate, set, state } from "./state.js";
import { toast } from "./toast.js";
import { edit, handleTurnActions } from "./turn-actions.js";

const BUSY = "Wait for the answer that is being written, or stop it.";
const DELETED = "This conversation has been deleted.";
const LOOK_MILLISECONDS = 1500;
const TURNS_AT_ONCE = 30;

export function mount({ element, call, stream }) {
  const scroller = element.querySelector(".transcript");
  const turns = element.querySelector(".turns");
  const earlier = element.querySelector(".earlier");
  const followEnd = scrollFollower(scroller, turns);
  // It goes on while another conversation is on show. `replaces` and `fixing` name the turn that it stands in for.
  let run = null; // {article, conversation, id, stopping, replaces, fixing}
  let shown = {}; // of the open conversation: {start, revision, seen}
  let loads = 0; // under way
  let opening = null;

  function showTurns(articles) {
    // Those that stay are not put in again, which would lay all of them out anew.
    const wanted = new Set(articles);
    for (const article of [...turns.children]) if (!wanted.has(article)) article.remove();
    articles.forEach((article, place) => article === turns.children[place] || turns.insertBefore(article, turns.children[place] ?? null));
    scroller.hidden = !articles.length;
    set({ empty: !articles.length });
    placeOffer();
  }

  function showLost() {
    const note = element.querySelector(".lost");
    note.hidden = !shown.lost || state.answering;
    note.textContent = shown.lost ? `${shown.lost} ${state.collection ? `A new question will search “${state.collection}”.` : ""}` : "";
  }
  listen("changed:collection", showLost);
  listen("changed:answering", showLost);
  listen("collection-gone", reporting(() => state.conversation && !run && refresh()));

  const placeOffer = () => set({ offer: { slot: turns.querySelector(".turn:last-child > .offer-slot") } });

  function withRun(articles) {
    const place = articles.findIndex(({ turn }) => turn.id === (run.replaces ?? run.fixing));
    if (run.fixing) return place < 0 ? articles : articles.with(place, run.article);
    return [...articles.slice(0, place), run.article];
  }

  const fetchAndShow = newestOnly(
    async (id, { start, ...how }) => ({ id, ...how, opened: id && (await call("open_conversation", { id, start })) }),
    ({ id, withCollection, isStep, opened }) => {
      if (id && !opened) return closeDeleted(id);
      const { title = "", collection, lost, turns: stored = [], start = 0, revision, seen } = opened ?? {};
      const known = new Map([...turns.children].map((article) => [article.turn.id, article]));
      known.delete(run?.article?.turn.id);
      const articles = stored.map((turn) => draw(known.get(turn.id) ?? newArticle(), turn));
      shown = { start, revision, seen, lost };
      showLost();
      Object.assign(earlier, { hidden: !start, textContent: `Show earlier turns (${start.toLocaleString()})` });
      set({ conversation: id, title }, { isStep });
      if (withCollection && collection) announce("open-collection", collection);
      showTurns(id && run?.conversation === id ? withRun(articles) : articles);
    },
  );

  function load(id, options = {}) {
    loads++;
    return fetchAndShow(id, options).finally(() => loads--);
  }

  const open = reporting(async (id, how) => {
    const mine = (opening = load(id, how));
    await mine.finally(() => mine === opening && (opening = null));
    followEnd();
  });
  /** It must not overtake a click on another conversation. */
  const refresh = () => opening ?? load(state.conversation, { start: shown.start });

  function closeDeleted(id) {
    if (run?.conversation === id) announce("stop");
    toast(DELETED);
    announce("conversations-changed");
    if (!state.view) set({ source: null });
    open(null);
  }

  /** Follows what other tabs and programs do to the open conversation. */
  async function look() {
    const id = state.conversation;
    if (!id || document.hidden || loads) return;
    const revision = await call("conversation_revision", { id });
    if (id !== state.conversation || loads || revision === shown.revision) return;
    if (revision === null) return closeDeleted(id);
    if (run?.article?.isConnected || turns.querySelector(".editor")) return;
    announce("conversations-changed");
    await refresh();
  }

  async function showEarlier() {
    if (run?.article?.isConnected) return toast(BUSY);
    const first = turns.firstElementChild;
    const { top } = first.getBoundingClientRect();
    await load(state.conversation, { start: Math.max(shown.start - TURNS_AT_ONCE, 0) });
    if (first.isConnected) scroller.scrollTop += first.getBoundingClientRect().top - top;
    if (earlier.hidden) scroller.focus({ preventScroll: true });
  }

  async function change(action, values) {
    if (run?.article?.isConnected && action === "choose_version") return toast(BUSY);
    // An answer that this tab is writing has moved the conversation on.
    const seen = run?.article?.isConnected ? null : shown.seen;
    await call(action, { ...values, seen }).finally(refresh);
    if (action === "choose_version") announce("conversations-changed"); // an automatic title follows the first question
  }

  /** Streams the answer, and then shows the conversation as it is stored. */
  async function write(request, ifNotStored) {
    const { article } = run;
    const values = { request: { ...request, seen: shown.seen }, ticks: state.ticks };
    const { turn, error } = await stream(values, progress).catch((error) => ({ error: error.message }));
    const { conversation } = run;
    const isOnShow = article.isConnected;
    article.ariaBusy = null;
    if (turn) {
      draw(article, turn);
      element.querySelector(".announcer").textContent = error ?? turn.text;
    }
    run = {}; // still busy, and no longer standing in for a turn
    const restore = turn ? null : ifNotStored({ isOnShow, isStarted: Boolean(conversation), error });
    if (isOnShow || conversation === state.conversation) await refresh().catch(() => {}); // `error` has said why
    restore?.();
    run = null;
    set({ answering: false });
    announce("conversations-changed");
    if (error) announce("answer-failed");
  }

  async function ask({ question, replaces = null, route = null, widen = false }) {
    if (run) return toast(BUSY);
    const before = [...turns.children];
    const article = Object.assign(newArticle(question), { chosen: { route, widen } });
    const { collection, conversation, provider, model, wait, mode } = state;
    const research = { on: true, off: false }[state.research] ?? null;
    const replaced = before.find(({ turn }) => replaces && turn.id === replaces);
    run = { article, replaces };
    set({ answering: true, ...(replaces && state.source?.report && { source: null }) });
    showTurns([...(replaced ? before.slice(0, before.indexOf(replaced)) : before), article]);
    followEnd();

    const request = { question, collection, conversation_id: conversation, provider, model, wait, mode, research, route, widen, replaces };
    await write(request, ({ isOnShow, isStarted, error }) => {
      const isStored = isStarted && !replaced;
      if (isStored) article.querySelector(".status")?.remove();
      else if (isOnShow) showTurns(before);
      const unsent = isStored || replaced?.turn.question === question ? "" : question;
      return () => {
        const backInEditor = unsent && replaced?.isConnected;
        if (backInEditor) edit(replaced, unsent);
        announce("not-asked", { question: backInEditor ? "" : unsent, error });
      };
    });
  }

  async function fix(article) {
    if (run) return toast(BUSY);
    const before = article.turn;
    const { collection, conversation, provider, model } = state;
    run = { article, conversation, fixing: before.id };
    set({ answering: true, source: null });
    await write({ conversation_id: conversation, answer_id: before.answer_id, collection, provider, model }, ({ error }) => {
      draw(article, before);
      if (error) toast(error, { problem: true });
    });
  }

  function progress({ run: id, conversation, turn }) {
    if (run.stopping && !run.id) stop(id);
    run.id = id;
    if (conversation && !run.conversation) {
      run.conversation = conversation;
      if (run.article.isConnected) set({ conversation });
      announce("conversations-changed");
    }
    if (turn) draw(run.article, turn);
  }

  const stop = reporting((id) => call("stop_answer", { run: id }));
  listen("stop", () => {
    if (run?.id) stop(run.id);
    else if (run) run.stopping = true;
  });
  listen("ask", ask);
  listen("fix", fix);
  listen("turn-changed", (changed) => {
    const article = [...turns.children].find(({ turn }) => turn.answer_id === changed.answer_id);
    if (article) draw(article, changed);
    placeOffer();
  });
  listen("open-conversation", (id) => {
    const isStep = !state.view; // or leaving the view is the step
    navigate({ source: null, sidebarOpen: false, view: null });
    open(id, { withCollection: true, isStep });
  });
  listen("travelled", ({ conversation, collection }) => {
    if (opening || conversation !== state.conversation) open(conversation, { withCollection: !collection });
  });
  listen("quotes-removed", () => {
    set({ source: null });
    reporting(refresh)();
  });
  listen("conversation-deleted", (id) => run?.conversation === id && announce("stop"));
  const lookQuietly = () => look().catch(() => {}); // a lost server is reported when something is asked of it
  setInterval(lookQuietly, LOOK_MILLISECONDS);
  document.addEventListener("visibilitychange", lookQuietly);
  earlier.addEventListener("click", reporting(showEarlier));
  handleTurnActions(element, change, call);
  if (state.conversation) open(state.conversation, { withCollection: !addressed().collection });
}

/** With a question, it shows that at once, before the server has heard of it. */
function newArticle(question) {
  const article = Object.assign(document.createElement("article"), { className: "turn" });
  if (question) {
    patch(article, '<div class="question"><p dir="auto"></p></div>');
    article.querySelector("p").textContent = question;
    article.turn = { question, sources: [] };
    article.ariaBusy = "true";
  }
  return article;
}

function draw(article, turn) {
  if (turn.html !== article.turn?.html) patch(article, turn.html);
  article.turn = turn;
  return article;
}

/** Keeps the end in view as the content grows, until the reader scrolls up. The result starts it again. */
function scrollFollower(scroller, content) {
  let following = true;
  let top = 0;
  const toEnd = () => {
    // What follows must not push the words "not an answer", or a study card, out of view.
    const declined = content.querySelector(".turn:last-child > :is(.declined, .deck)");
    const room = declined && declined.getBoundingClientRect().top - scroller.getBoundingClientRect().top - 12;
    scroller.scrollTop = declined ? scroller.scrollTop + Math.max(room, 0) : scroller.scrollHeight;
    top = scroller.scrollTop;
  };
  scroller.addEventListener("scroll", () => {
    if (scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8) following = true;
    else if (scroller.scrollTop < top) following = false;
    top = scroller.scrollTop;
  });
  const observer = new ResizeObserver(() => following && toEnd());
  observer.observe(content);
  observer.observe(scroller);
  return () => {
    following = true;
    toEnd();
  };
}
