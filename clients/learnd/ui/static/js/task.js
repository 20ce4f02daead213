// Try a task: what an agent would be given for it, and why it would not be given the rest.

import { address, go, here } from "./address.js";
import { answer, verdict } from "./answer.js";
import { fill, h, refill } from "./dom.js";
import { icon } from "./icons.js";
import { empty, failure, iconButton } from "./parts.js";
import { call, loader } from "./server.js";

const SUGGESTIONS = 6;

export class Task {
  #inputs = {
    intent: input("intent", {
      placeholder: "Describe a task or a symptom, as you would to an agent",
      "aria-label": "Task",
    }),
    paths: input("paths", { placeholder: "none" }),
    scope: input("scope", { placeholder: "the whole checkout" }),
    max_tokens: input("max_tokens", {
      type: "number",
      min: 0,
      step: 250,
      placeholder: "the default",
    }),
  };
  #picker = h("input", {
    type: "search",
    placeholder: "Search for a finding",
    "aria-label": "Finding to explain",
    oninput: () => this.#suggest(this.#picker.value),
    onkeydown: (event) =>
      event.key === "Enter" && this.#suggestions.querySelector("button")?.click(),
  });
  #suggestions = h(".suggestions");
  #chosen = h(".chosen");
  #answer = h(".main");
  #drawn = "";
  element = h(
    ".task.scroller",
    { tabindex: -1 },
    h(
      ".page",
      h("h1", "Try a task"),
      h("label.search.intent", icon("task"), this.#inputs.intent),
      h(
        ".options",
        option("Files in hand", this.#inputs.paths, "Paths, with commas between them"),
        option("Scope", this.#inputs.scope, "A folder to keep to"),
        option("Most tokens", this.#inputs.max_tokens, "The agent's budget for the answer"),
      ),
      h(
        ".columns",
        this.#answer,
        h(
          "aside",
          h(
            "section.card.panel",
            h("h2", "Expected another finding?"),
            h("p", "Choose it, to see why it was left out."),
            h("label.search", icon("search"), this.#picker),
            this.#suggestions,
            this.#chosen,
          ),
        ),
      ),
    ),
  );

  #ask = loader(
    (request) => call("task", request),
    (reply, request) => this.#draw(reply, request),
    (refusal) => {
      this.#drawn = "";
      refill(this.#answer, h(".card", failure(refusal)));
      refill(
        this.#chosen,
        here().query.why &&
          h(
            "a",
            { href: address("/task", { ...here().query, why: "" }) },
            "Forget the chosen finding",
          ),
      );
    },
  );

  #suggest = loader(
    async (text) => (text.trim() ? call("search", { text, page_size: SUGGESTIONS }) : null),
    (found) => {
      const rows = found?.matches.map((match) => this.#suggestion(match));
      fill(
        this.#suggestions,
        found && (found.total ? rows : h("p", "No finding has those words.")),
      );
    },
    (refusal) => fill(this.#suggestions, h("p", refusal.message)),
  );

  show() {
    const { query } = here();
    document.title = "Try a task · learnd";
    for (const [name, element] of Object.entries(this.#inputs)) {
      if (element.value !== (query[name] ?? "")) element.value = query[name] ?? "";
    }
    if (!query.intent && !this.element.contains(document.activeElement))
      this.#inputs.intent.focus();
    return this.refresh();
  }

  refresh() {
    const { intent = "", paths = "", scope = "", max_tokens, why } = here().query;
    return this.#ask({
      intent,
      paths: paths
        .split(",")
        .map((path) => path.trim())
        .filter(Boolean),
      scope,
      max_tokens: Math.max(0, parseInt(max_tokens) || 0),
      explain_ids: why ? [why] : [],
    });
  }

  #draw(reply, { intent, paths, explain_ids: [why] }) {
    const drawn = JSON.stringify([reply, intent, paths, why]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    const isAsked = intent.trim() || paths.length > 0;
    const advice =
      "See which findings it would get in full, which by topic, and what that costs. Trying counts as no delivery.";
    const wasOpen = this.#answer.querySelector("details")?.open;
    fill(
      this.#answer,
      isAsked
        ? answer(reply, wasOpen)
        : h(".card", empty("task", "What would an agent be told?", advice)),
    );
    const chosen = why && reply.explanation?.candidates.find((each) => each.id.startsWith(why));
    const forget = iconButton("close", "Forget this finding", () => change({ why: "" }));
    fill(this.#chosen, chosen && [verdict(chosen, reply.explanation, isAsked), forget]);
  }

  #suggestion({ id, topic, state }) {
    const onclick = () => {
      this.#picker.value = "";
      this.#suggest("");
      change({ why: id });
    };
    return h(
      `button.suggestion.${state}`,
      { type: "button", onclick },
      icon(state),
      h("span", topic),
    );
  }
}

function input(name, attributes) {
  const oninput = ({ target }) => change({ [name]: target.value });
  const onkeydown = (event) => event.key === "Escape" && event.target.blur();
  return h("input", { spellcheck: "false", oninput, onkeydown, ...attributes });
}

function option(label, control, title) {
  return h("label", { title }, h("span", label), control);
}

function change(query) {
  go(address("/task", { ...here().query, ...query }), { replace: true });
}
