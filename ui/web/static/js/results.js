// Downloads an answer's table or chart, and Word files.

import { download } from "./files.js";

/** A PNG is painted here from the SVG, since the reader's fonts have the page's scripts and a server's may not. */
export async function downloadResult(title, format, { conversation_id, answer_id }) {
  const asked = format === "png" ? "svg" : format;
  const reply = await fetched(`${conversation_id}/messages/${answer_id}/table?format=${asked}`);
  download(title, format, format === "png" ? await painted(await reply.text()) : await reply.blob());
}

/** Without `answer_id`, the whole conversation. */
export async function downloadWord(title, { conversation_id, answer_id }) {
  const reply = await fetched(`${conversation_id}${answer_id ? `/messages/${answer_id}` : ""}/docx`);
  download(title, "docx", await reply.blob());
}

async function fetched(path) {
  const reply = await fetch(`rag/conversations/${path}`);
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  return reply;
}

async function painted(svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
