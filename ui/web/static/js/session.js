// Keeps a tab to the user for whom it was loaded, since all tabs share one cookie. It runs before any other
// script, on the sign-in form too, and as a plain script so that Gradio's requests pass through it.
{
  const OWNER = "footnote-user";
  const PASSWORD_CHANGED = "footnote-password-changed";
  const { user, signedIn } = document.currentScript.dataset;
  const root = new URL(".", document.baseURI).href;
  const tabs = new BroadcastChannel(`footnote-session:${root}`);
  const send = fetch.bind(window);
  let left = false;

  /** Blank first: the next page may be slow, or held up by the question about an unfinished upload. */
  const leave = (address) => {
    if (left) return;
    left = true;
    document.title = "Footnote";
    document.body?.replaceChildren();
    history.replaceState(null, "", address);
    location.reload();
  };
  const forget = () => {
    sessionStorage.clear();
    leave(root);
  };

  const asOwner = async (input, options) => {
    const headers = new Headers(options?.headers ?? input.headers);
    headers.set("X-Footnote-User", user);
    const response = left ? null : await send(input, { ...options, headers });
    if (response && response.status !== 401) return response;
    // The same user comes back to the conversation. Its id tells others nothing, but a collection's name would.
    const address = new URL(location);
    address.searchParams.delete("collection");
    leave(address);
    return new Promise(() => {}); // nothing may go on in this page
  };
  const confirmOwner = () => asOwner(`${root}gradio_api/app_id`);
  const look = () => signedIn && confirmOwner().catch(() => {}); // a server that is down has signed nobody out

  if (user) {
    const earlier = sessionStorage.getItem(OWNER);
    if (earlier !== user) sessionStorage.clear();
    if (earlier && earlier !== user) history.replaceState(null, "", root);
    sessionStorage.setItem(OWNER, user);

    window.fetch = asOwner;
    tabs.onmessage = ({ data }) => (data === "signed-out" ? forget() : look());
    addEventListener("signed-out", () => {
      tabs.postMessage("signed-out");
      forget();
    });
    addEventListener("password-changed", () => {
      sessionStorage.setItem(PASSWORD_CHANGED, "yes");
      look(); // the change has ended the session, so it is the sign-in form that says so
    });
    // A session also ends by its age, or from another computer.
    setInterval(look, 30_000);
    addEventListener("pageshow", ({ persisted }) => persisted && look());
    document.addEventListener("visibilitychange", () => document.hidden || look());
  } else if (sessionStorage.getItem(PASSWORD_CHANGED)) {
    sessionStorage.removeItem(PASSWORD_CHANGED);
    addEventListener("DOMContentLoaded", () => (document.querySelector("#password-changed").hidden = false));
  }
  tabs.postMessage("loaded");
}
