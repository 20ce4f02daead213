// What each recent conversation was given, and which held findings it missed.

import { address, findingAddress, here } from "./address.js";
import { h, icon, refill } from "./dom.js";
import { ago, baseName, count, shortId } from "./format.js";
import { empty, failure, panel } from "./parts.js";
import { call, loader } from "./server.js";

const CONVERSATIONS = 50;
const LISTS = { given: "Given in full", named: "Named by topic", missed: "Missed while held" };

export function logScreen() {
  const page = h(".page.stack");
  const load = loader(
    (id) => call("log", { id, limit: CONVERSATIONS }),
    (reply, id) => refill(page, log(reply, id)),
    (refusal) => refill(page, failure(refusal)),
  );
  const refresh = () => load(here().query.id ?? "");
  document.title = "Log · learnd";
  return { element: h(".log.scroller", { tabindex: -1 }, page), show: refresh, refresh };
}

function log({ conversations }, id) {
  const all = h("a", { href: address("/log") }, "See all");
  const advice = "Work with an agent that `learnd setup` has wired, and it will show here.";
  return [
    h("h1", "What agents were given"),
    id && h("p", `These conversations met finding ${shortId(id)}. `, all),
    conversations.map((each) => conversation(each, id)),
    !conversations.length && h(".card", empty("task", "No conversation yet", advice)),
  ];
}

function conversation(logged, markedId) {
  const { last, root, characters = 0 } = logged;
  const link = ({ id, topic = "Retracted finding", state }) => {
    const attributes = { href: findingAddress(id), title: `It is ${state} now` };
    const words = h(id === markedId ? "mark" : "span", topic);
    return h(`a.entry.row.tops.${state}`, attributes, icon(state), words);
  };
  const list = ([name, title]) => {
    const findings = logged[name] ?? [];
    const heading = h("h3.muted", `${title} · ${findings.length}`);
    return h("section", { "aria-label": title }, heading, h("div", findings.map(link)));
  };
  const facts = h("small", ` in ${baseName(root)} · ${count(characters, "character")}`);
  return panel([ago(last), facts], h(".split", Object.entries(LISTS).map(list)));
}
