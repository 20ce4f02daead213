// The pane for the open finding: its card, a rival's beside it in a conflict, and what can be done.
//
// Nobody should vouch for what they have not seen. So nothing is written until the finding has been
// on screen for a moment without typing, and a stale finding's code is never swapped under its reader.

import { repairs, save, whatCanBeDone } from "./actions.js";
import { findingAddress, focusScroller } from "./address.js";
import { card, history } from "./card.js";
import { afterPaint, fill, h, icon, refill } from "./dom.js";
import { draftOf, editor, keepDraft } from "./editor.js";
import { evidence } from "./exhibits.js";
import { prose, shortId } from "./format.js";
import { button, callout, failure, toast } from "./parts.js";
import { call, loader } from "./server.js";

const READING_MS = 1000;
const RELATIONS = {
  may_disagree: "They may disagree.",
  contradicts: "They contradict each other.",
  corrects: "The second corrected the first, on this same code.",
  corrected: "The first corrected the second, on this same code.",
};
// The daemon's own words for these tell an agent what to call next.
const REFUSALS = {
  source_changed: "The code changed after it was shown. This is how it is now.",
  changed_meanwhile: "Someone changed this finding after it was shown. This is how it is now.",
};

export class Detail {
  #onDone;
  #onSkip;
  #id = "";
  #rivalId = "";
  // The open finding's, and perhaps a rival's. Empty while they load.
  #reviews = [];
  #choices = [];
  #form = null;
  #isWriting = false;
  #isRead = false;
  #readingTimer;
  #body = h(".scroller", { tabindex: -1 });
  #notice = h(".notice.slot");
  #bar = h(".row.wrap.spread");
  #footer = h("footer.stack.tight", this.#notice, this.#bar);
  element = h("section.detail", { "aria-label": "Finding" }, this.#body, this.#footer);

  #load = loader(
    (id) => this.#fetch(id),
    (reviews) => this.#receive(reviews),
    (refusal) => this.#fail(refusal),
  );

  // `onDone` gets the reply to a write.
  constructor({ onDone, onSkip }) {
    this.#onDone = onDone;
    this.#onSkip = onSkip;
  }

  get keys() {
    const form = this.#form;
    if (form) return { "Ctrl-Enter": () => form.requestSubmit(), Escape: () => this.#closeForm() };
    // An empty form holds the real one's place, so that what is typed next is not taken for keys.
    if (this.element.inert) return { e: () => fill(this.#bar, h("form")) };
    const usable = this.#choices.filter(({ write }) => !write || this.#isRead);
    const bound = usable.map((choice) => [choice.key, () => this.#choose(choice)]);
    return { ...Object.fromEntries(bound), stray: () => this.#startReading() };
  }

  show(id) {
    if (id === this.#id) return;
    this.forget();
    this.#id = id;
    return this.#load(id);
  }

  // Makes the next `show` load its finding afresh. The old one stays in view, inert, until then.
  forget() {
    [this.#id, this.#reviews, this.#form] = [null, [], null];
    this.element.inert = true;
  }

  refresh() {
    if (this.#id && !this.#form) return this.#load(this.#id);
  }

  async #fetch(id) {
    if (!id) return [];
    const review = await call("review", { id });
    const rivals = review.rivals.map(({ finding }) => finding.id);
    const rivalId = rivals.includes(this.#rivalId) ? this.#rivalId : rivals[0];
    return rivalId ? [review, await call("review", { id: rivalId })] : [review];
  }

  #receive(reviews) {
    const [[before], [now]] = [this.#reviews, reviews];
    const isSame = before && JSON.stringify(reviews) === JSON.stringify(this.#reviews);
    if (this.#id === null || this.#form || (this.#isWriting && before) || isSame) return;
    const digests = ({ exhibits }) => String(exhibits.map(({ digest }) => digest));
    const staysStale = before?.finding.state === "stale" && now.finding.state === "stale";
    if (!staysStale || digests(before) === digests(now)) return this.#draw(reviews);
    const showIt = button("Show the change", () => this.#reload());
    refill(
      this.#notice,
      callout("stale", "The code has changed again since this was drawn.", showIt),
    );
  }

  #reload() {
    this.#reviews = [];
    return this.#load(this.#id);
  }

  #fail(refusal) {
    if (this.#form) return;
    if (this.element.inert || this.#reviews.length) this.#draw([]);
    refill(this.#body, h(".sheet", backLink(), failure(refusal)));
  }

  #draw(reviews) {
    const [review, other] = reviews;
    const isSameFinding = review?.finding.id === this.#reviews[0]?.finding.id;
    const [scrolled, wantsForm] = [this.#body.scrollTop, this.#bar.querySelector("form")];
    [this.#reviews, this.#form, this.#choices] = [reviews, null, []];
    this.element.inert = false;
    [this.#body, this.#notice, this.#bar].forEach((part) => fill(part));
    if (!review) return;
    const { id, topic, state, successor_id } = review.finding;
    if (draftOf(id) && (state === "replaced" || state === "retracted")) {
      if (successor_id) keepDraft(successor_id, draftOf(id));
      keepDraft(id);
    }
    const rival = review.rivals.find(({ finding }) => finding.id === other?.finding.id);
    const columns = (draw) => h(other ? ".pair.split" : "", reviews.map(draw));
    const sheet = [
      backLink(),
      rival && this.#conflict(review, rival),
      columns((each) => this.#card(each)),
      evidence(reviews),
      columns(({ finding }) => history(finding)),
    ];
    document.title = `${topic || "Retracted finding"} · learnd`;
    fill(this.#body, h(".sheet.stack", sheet)).scrollTop = isSameFinding ? scrolled : 0;
    const does = { correct: (each) => this.#openForm(each), skip: this.#onSkip };
    const { question, choices } = whatCanBeDone(review, rival, does);
    const buttons = choices.map((choice) => choice.label && this.#button(choice));
    this.#choices = choices;
    fill(
      this.#bar,
      choices.length > 0 && [h("p", h("b", prose(question))), h(".row.wrap", buttons)],
    );
    this.#startReading();
    if (document.activeElement.matches("body, .match")) focusScroller();
    if (wantsForm) this.keys.e?.();
  }

  // In a pair, each card has its own buttons, and the keys act on the first.
  #card(review) {
    const { id } = review.finding;
    const isInPair = this.#reviews.length > 1;
    const own = isInPair ? repairs(review, () => this.#openForm(review)) : [];
    const hasKeys = review === this.#reviews[0];
    const buttons = own.map((each) => this.#button({ ...each, key: hasKeys && each.key }));
    const discard = () => {
      keepDraft(id);
      this.#draw(this.#reviews);
    };
    const draftButtons = [
      review.actions.correct.possible && button("Take it up", () => this.#openForm(review)),
      button("Discard it", discard, { kind: "quiet" }),
    ];
    const draft = draftOf(id) && callout("draft", "You have an unsaved draft.", draftButtons);
    const shown = card(review.finding, draft, own.length > 0 && h(".row.wrap", buttons));
    return isInPair ? h(".card.panel", shown) : shown;
  }

  #conflict({ rivals }, shown) {
    const choose = (rival) => {
      const { id, topic } = rival.finding;
      const run = () => {
        this.#rivalId = id;
        this.#reload();
      };
      const pressed = String(rival === shown);
      return button(shortId(id), run, { kind: "small", title: topic, "aria-pressed": pressed });
    };
    const others = rivals.length > 1 && h(".row.wrap", "Compare with", rivals.map(choose));
    const words = [h("b", "Agents are given neither. "), RELATIONS[shown.relation]];
    return callout("conflict", words, others);
  }

  #button(choice) {
    const { label, key, kind, title, write } = choice;
    const attributes = { key, kind, title, "data-writes": Boolean(write) };
    return button(label, () => this.#choose(choice), attributes);
  }

  #choose({ run, write }) {
    return write ? this.#write(write) : run();
  }

  // A second tap, a key that is kept down and stray typing all start the wait again.
  #startReading() {
    const setRead = (isRead) => {
      clearTimeout(this.#readingTimer);
      this.#isRead = isRead;
      for (const each of this.element.querySelectorAll("[data-writes]")) each.disabled = !isRead;
    };
    setRead(false);
    afterPaint(() => {
      setRead(false);
      this.#readingTimer = setTimeout(() => setRead(true), READING_MS);
    });
  }

  #openForm(review) {
    if (this.#form) this.#draw(this.#reviews);
    this.#form = editor(review, {
      onSave: (edits) => this.#write(() => save(review, edits)),
      onClose: () => this.#closeForm(),
    });
    fill(this.#body.querySelectorAll(".words")[this.#reviews.indexOf(review)], this.#form);
    [this.#notice, this.#bar].forEach((part) => fill(part));
    this.#form.elements.statement.focus();
  }

  #closeForm() {
    this.#draw(this.#reviews);
    this.refresh();
  }

  // `action` gives the reply to its write, or nothing if it was called off.
  async #write(action) {
    if (this.#isWriting) return;
    const id = this.#id;
    this.#isWriting = true;
    try {
      const reply = await action();
      if (reply && id === this.#id) await this.#onDone(reply);
    } catch (refusal) {
      const now = await this.#fetch(id).catch(() => this.#reviews);
      if (id !== this.#id) return toast(`Nothing was saved. ${refusal.message}`, "problem");
      const hasChanged = JSON.stringify(now) !== JSON.stringify(this.#reviews);
      if (hasChanged) this.#draw(now);
      const why = (hasChanged && REFUSALS[refusal.code]) || refusal.message;
      fill(this.#notice, callout("problem", [h("b", "Nothing was saved. "), prose(why)]));
    } finally {
      this.#isWriting = false;
    }
  }
}

// Shown only in a narrow window, where the list is out of sight.
function backLink() {
  return h("a.back.row.tight.muted", { href: findingAddress("") }, icon("back"), "Findings");
}
