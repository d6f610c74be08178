// Sends files to the HTTP API a few at a time, so that the first are read while the rest are on their way.

import { askInTurn } from "./dialog.js";
import { announce } from "./state.js";
import { toast } from "./toast.js";

const BATCH_FILES = 100;
const BATCH_BYTES = 20e6;

export async function upload(files, currentName, onProgress) {
  if (!files.length) return toast("There are no files in that folder.", { problem: true });
  const failures = [];
  const clashing = [];
  let sent = 0;
  let collection;

  async function send(some, ifExists) {
    for (const batch of batches(some)) {
      onProgress(sent, files.length);
      const before = clashing.length;
      try {
        collection = await currentName();
        for (const [index, { name, status, error, name_taken }] of (await post(batch, collection, ifExists)).entries()) {
          if (name_taken) clashing.push(batch[index]);
          else if (status === "failed") failures.push(`${name}: ${error}`);
        }
      } catch (error) {
        failures.push(...batch.map(({ path }) => `${path} was not uploaded: ${error.message}`));
      }
      sent += batch.length - (clashing.length - before);
      announce("documents-changed");
    }
  }

  // Only the server knows whether the bytes differ, so a file whose name is taken is sent again.
  await send(files, "refuse");
  while (clashing.length) {
    onProgress(sent, files.length);
    const { ifExists, forAll } = await askAbout(clashing, collection);
    const decided = clashing.splice(0, forAll ? Infinity : 1);
    if (ifExists) await send(decided, ifExists);
    else failures.push(...decided.map(({ path }) => `${path} was not added: a different file has its name.`));
  }
  if (failures.length) {
    const others = failures.length > 1 ? ` (${failures.length - 1} more failed too.)` : "";
    toast(failures[0] + others, { problem: true });
  }
}

/** Cancelling leaves out all that are still to be decided. */
async function askAbout([{ file, path }, ...others], collection) {
  let choice = { ifExists: null, forAll: true };
  const choosing = (ifExists) => (_, forAll) => (choice = { ifExists, forAll });
  const changed = new Date(file.lastModified).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  await askInTurn({
    title: "Replace the file, or keep both?",
    detail: `“${collection}” already has a different file called “${path}”. The new one has ${file.size.toLocaleString()} bytes, and was changed on ${changed}.`,
    option: others.length ? `Do the same with the ${others.length === 1 ? "other file" : `${others.length} other files`}` : null,
    button: "Keep both",
    act: choosing("keep_both"),
    other: { button: "Replace", act: choosing("replace") },
  });
  return choice;
}

function* batches(files) {
  let batch = [];
  let bytes = 0;
  for (const item of files) {
    if (batch.length && (batch.length === BATCH_FILES || bytes + item.file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += item.file.size;
  }
  yield batch;
}

async function post(batch, collection, ifExists) {
  const body = new FormData();
  body.set("collection", collection);
  body.set("if_exists", ifExists);
  for (const { file, path } of batch) body.append("files", file, path);
  const response = await fetch("rag/documents", { method: "POST", body });
  if (response.ok) return (await response.json()).documents;
  const failure = await response.json().catch(() => null);
  throw new Error(failure?.error?.message ?? `The server answered ${response.status}.`);
}
