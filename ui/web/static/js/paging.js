// Turns the pages of the document list. Only one is ever on show, however large the collection.

export function mountPaging(nav, list, refresh) {
  const field = nav.querySelector("input");
  const [previous, next] = nav.querySelectorAll("button");
  let shown = { page: 1, pages: 1 };
  let page = 1;
  let sought;

  function go(to) {
    field.value = page = Math.min(Math.max(Math.round(to) || page, 1), shown.pages);
    refresh();
  }

  function show(place) {
    const isTurned = place.page !== shown.page;
    shown = place;
    page = place.page;
    nav.hidden = place.pages < 2;
    if (isTurned) list.scrollTop = 0;
    if (isTurned || document.activeElement !== field) field.value = page; // a poll leaves typing alone
    field.max = place.pages;
    field.nextElementSibling.textContent = `of ${place.pages.toLocaleString()}`;
    // Not `disabled`, which would take the focus away on the last page.
    [previous.ariaDisabled, next.ariaDisabled] = [page === 1, page === place.pages];
  }

  field.addEventListener("change", () => go(field.valueAsNumber));
  return {
    show,
    turn: (by) => go(page + by),
    reset: () => show({ page: 1, pages: 1 }),
    /** Another search or filter starts at its first page. */
    wanted(query) {
      if (query !== sought) [page, sought, list.scrollTop] = [1, query, 0];
      return page;
    },
  };
}
