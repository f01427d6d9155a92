// Lets the key of a link follow the person to the capability they choose.

import { handOverKey } from "./session.js";

for (const link of document.querySelectorAll("a")) handOverKey(link.href);
