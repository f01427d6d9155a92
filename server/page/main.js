// Starts the page.

import { fetchCard } from "./api.js";
import { offerFiles, startComposer } from "./composer.js";
import { find, setText } from "./dom.js";
import { duration, size } from "./format.js";
import { showCommands } from "./terminal.js";

startComposer();
showCommands(find(document, "#name", HTMLElement).textContent ?? "");

// The card only adds limits and files, so the page works without it.
const card = await fetchCard();
if (card) {
  const { execution_timeout_seconds: time, max_request_bytes: request, max_output_bytes: output } = card.limits;
  setText(document, "#limits", `Limits: ${duration(time)} to run, ${size(request)} in, ${size(output)} out.`);
  if (card.limits.max_file_bytes) offerFiles(card.limits.max_file_bytes);
}
