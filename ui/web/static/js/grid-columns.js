// The list in which columns are written, with the sets that they can come from and be saved as.

import { openDialog } from "./dialog.js";
import { onAction, patch, reporting } from "./dom.js";
import { toast } from "./toast.js";

export function saveAsSet(call, columns, name = "", then = () => {}) {
  openDialog({
    title: "Save these columns as a set",
    detail: "A set of yours with the same name is replaced.",
    value: name,
    button: "Save",
    act: async (name) => {
      await call("save_column_set", { title: name, columns });
      toast("Set saved");
      await then();
    },
  });
}

/** `box` holds grids/columns.html. Each change is an `input` event on it. */
export function mountColumns(box, call) {
  const [list, shelf, blank] = [".column-list", ".column-sets", "template"].map((selector) => box.querySelector(selector));
  const fieldsOf = (item) => Object.fromEntries([...item.querySelectorAll("[name]")].map((field) => [field.name, field]));
  const isBlank = (item) => !fieldsOf(item).question.value.trim() && !fieldsOf(item).name.value.trim();
  const changed = () => box.dispatchEvent(new Event("input", { bubbles: true }));
  let sets = [];

  function add({ name = "", question = "", type = "text", choices = [] } = {}) {
    const item = list.appendChild(blank.content.firstElementChild.cloneNode(true));
    const fields = fieldsOf(item);
    for (const [key, value] of Object.entries({ name, question, type, choices: choices.join("\n") })) fields[key].value = value;
    suit(item);
    return fields;
  }

  function suit(item) {
    const { type, choices } = fieldsOf(item);
    choices.hidden = !(choices.required = type.value === "choice");
  }

  const read = () =>
    [...list.children].filter((item) => !isBlank(item)).map((item) => {
      const [name, question, type, choices] = ["name", "question", "type", "choices"].map((key) => fieldsOf(item)[key].value.trim());
      const listed = choices.split(choices.includes("\n") ? "\n" : ",").map((choice) => choice.trim());
      return { name, question, type, choices: type === "choice" ? listed.filter(Boolean) : [] };
    });

  function write(columns) {
    list.replaceChildren();
    for (const column of columns.length ? columns : [{}]) add(column);
  }

  const loadSets = reporting(async () => {
    const shown = await call("list_column_sets");
    sets = shown.sets;
    patch(shelf, shown.html);
  });

  list.addEventListener("input", ({ target }) => suit(target.closest("li")));
  list.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("[name=question], [name=name]")) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey || box.closest("dialog")) return event.target.form.requestSubmit();
    const item = event.target.closest("li");
    if (!isBlank(item)) (item.nextElementSibling ? fieldsOf(item.nextElementSibling) : add()).question.focus();
  });
  onAction(box, {
    "add-column": () => add().question.focus(),
    "drop-column": (button) => {
      const item = button.closest("li");
      const next = item.nextElementSibling ?? item.previousElementSibling;
      item.remove();
      (next ? fieldsOf(next) : add()).question.focus();
      changed();
    },
    "use-set": ({ value }) => {
      const have = read();
      write([...have, ...sets[value].columns.filter(({ name }) => !have.some((column) => column.name === name))]);
      changed();
    },
    "save-set": () => (read().length ? saveAsSet(call, read(), "", loadSets) : toast("Write a column first.")),
    "delete-set": ({ value }) =>
      openDialog({
        title: "Delete this set?",
        detail: `Grids that were made from “${sets[value].name}” keep their columns.`,
        button: "Delete",
        danger: true,
        act: () => call("delete_column_set", { title: sets[value].name }).then(loadSets),
      }),
  });

  return { read, write, loadSets };
}
