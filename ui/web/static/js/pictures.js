// A picture that cannot be had, as when its document has been deleted, gives way to the reason.

const GONE = { 404: "The document of this picture is no longer in the library.", 409: "The file of this picture has changed since." };

export function explainMissingPictures(root) {
  const explain = async ({ target }) => {
    const holder = target.closest?.(".pictures button, .slide-picture");
    if (!holder) return;
    const reply = await fetch(target.src).catch(() => null);
    const said = await reply?.json().catch(() => null);
    const textContent = GONE[reply?.status] ?? said?.error?.message ?? "The picture could not be loaded.";
    holder.replaceWith(Object.assign(document.createElement("p"), { className: "note", textContent }));
  };
  root.addEventListener("error", explain, true); // it does not bubble
}
