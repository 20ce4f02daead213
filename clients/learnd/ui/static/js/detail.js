// The pane for the open finding: its card, a rival's beside it in a conflict, and what can be done.
//
// Code that someone may be about to vouch for is never swapped under them. When a stale finding's
// code changes again they are told, and choose when to see it.

import { confirm, resolve, retract } from "./actions.js";
import { findingAddress } from "./address.js";
import { Card, history } from "./card.js";
import { whatCanBeDone } from "./choices.js";
import { fill, h } from "./dom.js";
import { evidence } from "./exhibits.js";
import { prose, shortId } from "./format.js";
import { icon } from "./icons.js";
import { button, callout, failure } from "./parts.js";
import { call, loader } from "./server.js";

export class Detail {
  #onDone;
  #onSkip;
  #id = "";
  #rivalId = "";
  #cards = [];
  #drawn = "";
  // What can be done now: {label, key, run}. Empty while a finding is loading or an action runs.
  #choices = [];
  #body = h(".scroller", { tabindex: -1 });
  #evidence = h("section.evidence");
  #notice = h(".notice");
  #bar = h(".bar-content");
  element = h(
    "section.detail",
    { "aria-label": "Finding" },
    this.#body,
    h("footer", this.#notice, this.#bar),
  );

  #load = loader(
    async (id) => {
      if (!id) return [];
      const finding = await call("finding", { id });
      const rivals = finding.partner_ids;
      const rivalId = rivals.includes(this.#rivalId) ? this.#rivalId : rivals[0];
      return rivalId ? [finding, await call("finding", { id: rivalId })] : [finding];
    },
    (findings) => this.#receive(findings),
    (refusal) => this.#fail(refusal),
  );

  // `onDone` gets the reply to a write.
  constructor({ onDone, onSkip }) {
    this.#onDone = onDone;
    this.#onSkip = onSkip;
  }

  get keys() {
    return Object.fromEntries(this.#choices.map(({ key, run }) => [key, run]));
  }

  show(id) {
    if (id === this.#id) return;
    this.forget();
    this.#id = id;
    return this.#load(id);
  }

  // Makes the next `show` load its finding afresh. The old one stays in view, inert, until then.
  forget() {
    [this.#id, this.#drawn, this.#cards, this.#choices] = [null, "", [], []];
    this.element.inert = true;
  }

  refresh(ids) {
    if (this.#bar.inert) return; // An action is under way, and will show what comes of it.
    const shown = this.#cards.map((card) => card.finding.id);
    if (this.#id && (!ids || !shown.length || shown.some((id) => ids.includes(id))))
      return this.#load(this.#id);
  }

  get #isEditing() {
    return this.#cards.some((card) => card.isEditing);
  }

  #receive(findings) {
    if (this.#id === null || JSON.stringify(findings) === this.#drawn || this.#isEditing) return;
    const [before, now] = [this.#cards[0]?.finding, findings[0]];
    const digests = (finding) => String(finding.exhibits.map((exhibit) => exhibit.digest));
    if (before?.state === "stale" && now.state === "stale" && digests(before) !== digests(now)) {
      const showIt = button("Show the change", () => this.#reload());
      fill(
        this.#notice,
        callout("stale", h("span", "The code has changed again since this was drawn."), showIt),
      );
    } else {
      this.#draw(findings);
    }
  }

  #reload() {
    [this.#drawn, this.#cards] = ["", []];
    return this.#load(this.#id);
  }

  #fail(refusal) {
    if (this.#isEditing) return;
    this.#draw([]);
    fill(
      this.#body,
      h(
        ".sheet",
        backLink(),
        failure(refusal, () => this.#reload()),
      ),
    );
  }

  #draw(findings) {
    const [finding] = findings;
    const scrolled =
      finding && finding.id === this.#cards[0]?.finding.id ? this.#body.scrollTop : 0;
    const options = {
      inPair: findings.length > 1,
      onDone: this.#onDone,
      onEditing: () => this.#resume(),
      onReread: () => this.#showEvidence(),
    };
    this.#drawn = JSON.stringify(findings);
    this.#cards = findings.map((each) => new Card(each, { ...options, isFirst: each === finding }));
    if (finding) document.title = `${finding.topic || "Retracted finding"} · learnd`;
    const columns = (children) => h(options.inPair ? ".pair" : "", children);
    const cards = columns(this.#cards.map((card) => card.element));
    const conflict = options.inPair && this.#conflict(...findings);
    fill(
      this.#body,
      finding &&
        h(".sheet", backLink(), conflict, cards, this.#evidence, columns(findings.map(history))),
    );
    this.#showEvidence();
    fill(this.#notice);
    this.#offer();
    this.element.inert = false;
    this.#body.scrollTop = scrolled;
    // So that Space and the arrows scroll a long diff.
    if (document.activeElement.matches("body, .match")) this.#body.focus();
  }

  #showEvidence() {
    fill(this.#evidence, evidence(this.#cards.map((card) => card.finding)));
  }

  // After a form or a dialog, during which changes were not shown.
  #resume() {
    this.#offer();
    if (!this.#isEditing) this.refresh(null);
  }

  #conflict(finding, rival) {
    const choose = (id) => {
      const run = () => {
        this.#rivalId = id;
        this.#reload();
      };
      return button(shortId(id), run, { kind: "small", "aria-pressed": String(id === rival.id) });
    };
    const rivals = finding.partner_ids;
    return callout(
      "conflict",
      h(
        "p",
        h("b", "Agents are given neither. "),
        "Both match the code, and the first ",
        finding.reason.replace(shortId(rival.id), "the second"),
        ".",
      ),
      rivals.length > 1 && h(".buttons", "Compare with", rivals.map(choose)),
    );
  }

  #offer() {
    const { question, choices } = this.#whatCanBeDone();
    this.#choices = choices;
    const buttons = choices.map(({ label, run, ...rest }) => label && button(label, run, rest));
    fill(this.#bar, buttons.some(Boolean) && [h("p", question), h(".buttons", buttons)]);
  }

  #whatCanBeDone() {
    if (!this.#cards.length || this.#isEditing) return { choices: [] };
    const [finding, rival] = this.#cards.map((card) => card.finding);
    return whatCanBeDone(finding, rival, {
      confirm: () => this.#act(() => confirm(finding)),
      correct: () => this.#cards[0].edit(),
      retract: () => this.#act(() => retract(finding)),
      resolve: (verdict) => this.#act(() => resolve(finding, rival, verdict)),
      skip: this.#onSkip,
    });
  }

  // `action` gives the reply to its write, or nothing if it was called off.
  async #act(action) {
    const id = this.#id;
    this.#choices = [];
    this.#bar.inert = true;
    try {
      const reply = await action();
      if (reply && id === this.#id) return await this.#onDone(reply);
    } catch (refusal) {
      if (id === this.#id) await this.#refused(refusal);
    } finally {
      this.#bar.inert = false;
    }
    if (id === this.#id) this.#resume();
  }

  async #refused({ code, message }) {
    const hasChanged = code === "source_changed";
    if (hasChanged) await this.#reload();
    const text = hasChanged
      ? "Not confirmed: the code changed after it was shown. This is how it is now."
      : message;
    fill(this.#notice, callout("problem", prose(text)));
  }
}

// Shown only in a narrow window, where the list is out of sight.
function backLink() {
  return h("a.back", { href: findingAddress("") }, icon("back"), "Findings");
}
