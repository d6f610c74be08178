// Downloads an answer's table or chart.

import { download } from "./files.js";

/** A PNG is painted here from the SVG, since the reader's fonts have the page's scripts and a server's may not. */
export async function downloadResult(title, format, { conversation_id, answer_id }) {
  const asked = format === "png" ? "svg" : format;
  const reply = await fetch(`rag/conversations/${conversation_id}/messages/${answer_id}/table?format=${asked}`);
  if (!reply.ok) throw new Error((await reply.json()).error.message);
  download(title, format, format === "png" ? await painted(await reply.text()) : await reply.blob());
}

async function painted(svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
