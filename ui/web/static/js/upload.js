// Sends files to the HTTP API a few at a time, so that the first are read while the rest are on their way.

import { announce } from "./state.js";
import { toast } from "./toast.js";

const BATCH_FILES = 25;
const BATCH_BYTES = 20e6;

export async function upload(files, collection, onProgress) {
  if (!files.length) return toast("There are no files in that folder.", { problem: true });
  const failures = [];
  let sent = 0;
  for (const batch of batches(files)) {
    onProgress(sent, files.length);
    try {
      const failed = (await post(batch, collection)).filter(({ status }) => status === "failed");
      failures.push(...failed.map(({ name, error }) => `${name}: ${error}`));
    } catch (error) {
      failures.push(...batch.map(({ path }) => `${path} was not uploaded: ${error.message}`));
    }
    sent += batch.length;
    announce("documents-changed");
  }
  if (failures.length) {
    const others = failures.length > 1 ? ` (${failures.length - 1} more failed too.)` : "";
    toast(failures[0] + others, { problem: true });
  }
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

async function post(batch, collection) {
  const body = new FormData();
  body.set("collection", collection);
  for (const { file, path } of batch) body.append("files", file, path);
  const response = await fetch("rag/documents", { method: "POST", body });
  if (response.ok) return (await response.json()).documents;
  const failure = await response.json().catch(() => null);
  throw new Error(failure?.error?.message ?? `The server answered ${response.status}.`);
}
