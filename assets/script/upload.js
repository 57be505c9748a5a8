/** Sending a visitor's photo to the server, which answers with the key that names it. */

import { nearest } from "./events.js";

/** @import { Changes } from "./events.js" */

/**
 * A file field holds the address to post to in `data-upload`, and in `data-also` the other changes
 * that go with a new photo. It refuses a file of over `data-most` bytes with `data-too-large`.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {(changes: Changes) => void} go
 * @param {(problem: string) => void} refuse
 */
export function allowUploads(root, signal, go, refuse) {
  root.addEventListener("change", async (event) => {
    const field = nearest(event, "input[data-upload]");
    if (!(field instanceof HTMLInputElement && field.files?.length)) return;
    const [file] = field.files;
    const { upload = "", also = "{}", most, tooLarge = "", cutShort = "" } = field.dataset;
    // Otherwise choosing the same file again would be no change.
    field.value = "";
    if (file.size > Number(most)) return refuse(tooLarge);
    const url = new URL(upload, location.href);
    url.searchParams.set("name", file.name);
    root.ariaBusy = "true";
    try {
      const headers = { "Content-Type": "application/octet-stream" };
      const response = await fetch(url, { method: "POST", headers, body: file, signal });
      const answer = await response.text();
      root.ariaBusy = null;
      if (response.ok) go({ ...JSON.parse(also), upload: answer });
      else refuse(response.status === 400 ? answer : cutShort);
    } catch {
      root.ariaBusy = null;
      refuse(cutShort);
    }
  }, { signal });
}
