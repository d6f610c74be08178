// Asks for a name or a confirmation. If `act` fails, the dialog stays open and says why.
// `option` labels a tick box. `act` gets the name, and whether the box is ticked.

export function openDialog({ title, detail = "", value = null, optional = false, option = null, button, danger = false, act }) {
  const dialog = document.querySelector("#footnote dialog.asking");
  const field = dialog.querySelector("input");
  const box = dialog.querySelector("[type=checkbox]");
  const failure = dialog.querySelector(".dialog-error");
  const submit = dialog.querySelector("[type=submit]");
  const cancel = dialog.querySelector("[data-action=cancel]");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".dialog-detail").textContent = detail;
  failure.textContent = "";
  Object.assign(field, { value: value ?? "", hidden: value === null, required: value !== null && !optional });
  box.checked = false;
  box.parentElement.hidden = !option;
  box.nextElementSibling.textContent = option;
  submit.textContent = button;
  submit.classList.toggle("danger", danger);
  cancel.onclick = () => dialog.close();
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act(field.value.trim(), box.checked);
      dialog.close();
    } catch (error) {
      failure.textContent = error.message;
    }
    submit.disabled = false;
  };
  dialog.showModal();
  field.select();
}
