// What each recent conversation was given, and which held findings it missed.

import { address, findingAddress, here } from "./address.js";
import { h, refill } from "./dom.js";
import { ago, baseName, count, shortId } from "./format.js";
import { icon } from "./icons.js";
import { empty, failure } from "./parts.js";
import { call, loader } from "./server.js";

const CONVERSATIONS = 50;
const LISTS = { given: "Given in full", named: "Named by topic", missed: "Missed while held" };

export class Log {
  #page = h(".page");
  element = h(".log.scroller", { tabindex: -1 }, this.#page);

  #load = loader(
    (id) => call("log", { id, limit: CONVERSATIONS }),
    ({ conversations }, id) => {
      const all = h("a", { href: address("/log") }, "See all");
      const advice = "Work with an agent that `learnd setup` has wired, and it will show here.";
      refill(
        this.#page,
        h("h1", "What agents were given"),
        id && h("p", `These conversations met finding ${shortId(id)}. `, all),
        conversations.map((each) => conversation(each, id)),
        !conversations.length && h(".card", empty("task", "No conversation yet", advice)),
      );
    },
    (refusal) => refill(this.#page, failure(refusal)),
  );

  show() {
    document.title = "Log · learnd";
    return this.refresh();
  }

  refresh() {
    return this.#load(here().query.id ?? "");
  }
}

function conversation(logged, markedId) {
  const { last, root, characters = 0 } = logged;
  const link = ({ id, topic = "Retracted finding", state }) =>
    h(
      `a.suggestion.${state}`,
      { href: findingAddress(id), title: `It is ${state} now` },
      icon(state),
      h(id === markedId ? "mark" : "span", topic),
    );
  const list = ([name, title]) => {
    const findings = logged[name] ?? [];
    const heading = h("h3", `${title} · ${findings.length}`);
    return h("section", { "aria-label": title }, heading, h(".topics", findings.map(link)));
  };
  return h(
    "article.card.panel",
    h("h2", ago(last), " ", h("small", `in ${baseName(root)} · ${count(characters, "character")}`)),
    h(".lists", Object.entries(LISTS).map(list)),
  );
}
