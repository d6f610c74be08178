// Asks for a name or a confirmation. If `act` fails, the dialog stays open and says why.

export function openDialog({ title, detail = "", value = null, optional = false, button, danger = false, act }) {
  const dialog = document.querySelector("#footnote dialog.asking");
  const field = dialog.querySelector("input");
  const failure = dialog.querySelector(".dialog-error");
  const submit = dialog.querySelector("[type=submit]");
  const cancel = dialog.querySelector("[data-action=cancel]");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector(".dialog-detail").textContent = detail;
  failure.textContent = "";
  Object.assign(field, { value: value ?? "", hidden: value === null, required: value !== null && !optional });
  submit.textContent = button;
  submit.classList.toggle("danger", danger);
  cancel.onclick = () => dialog.close();
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await act(field.value.trim());
      dialog.close();
    } catch (error) {
      failure.textContent = error.message;
    }
    submit.disabled = false;
  };
  dialog.showModal();
  field.select();
}
