// Runs before the rest of the page has loaded, so that the daemon draws the map meanwhile.

import { here } from "./address.js";
import { callEarly, enter } from "./server.js";

export const entered = enter().then(() => {
  const { screen, query } = here();
  if (screen === "overview") callEarly("overview", { folder: query.folder ?? "" });
});
