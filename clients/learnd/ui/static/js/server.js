// Talks to `learnd ui`. Replies have the fields of the .proto files; in lists, empty ones are absent.

import { address, here, withQuery } from "./address.js";

// Every tab of this page can read the token there, and no other port can.
const storedToken = () => localStorage.getItem("token") ?? "";

// Takes the token out of the address, so that no copy or screenshot has it, and puts the checkout
// in, so that the address means the same whichever checkout `learnd ui` is run in next.
export async function enter() {
  const given = /^#token=([\w-]+)/.exec(location.hash)?.[1];
  const setAddress = (query) => history.replaceState(history.state, "", withQuery(query));
  setAddress();
  if (given) {
    // An earlier run's address must not replace a token that may work.
    const replaces = storedToken() && storedToken() !== given;
    const { code } = replaces ? await call("checkouts", {}, given).catch((refusal) => refusal) : {};
    if (code !== "no_token" && code !== "stopped") localStorage.setItem("token", given);
  }
  if (!here().query.checkout) {
    const { root } = await call("checkouts").catch((refusal) => refusal);
    setAddress({ checkout: root });
  }
}

// Throws a refusal, `{ code, message }`, whose message gives the cause and the next step.
export async function call(name, body = {}, token = storedToken()) {
  let response, reply;
  try {
    response = await fetch(address(`/api/${name}`), {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    reply = await response.json();
  } catch {
    const message = "Run `learnd ui` again, and open the address that it prints.";
    if (!response) throw { code: "stopped", message };
    throw { code: "failed", message: "The terminal that runs `learnd ui` says why." };
  }
  if (!response.ok) throw reply;
  return reply;
}

// Makes a function that runs `load`, and gives its result to `show`, or its refusal to `fail`.
// One load runs at a time. If it is asked for again meanwhile, only the last request is run, and a
// result for other arguments than those is not shown.
export function loader(load, show, fail) {
  let wanted, running;
  async function work() {
    while (wanted) {
      const args = wanted;
      wanted = null;
      const outcome = await load(...args).then(
        (result) => () => show(result, ...args),
        (refusal) => () => fail(refusal, ...args),
      );
      if (JSON.stringify(wanted ?? args) === JSON.stringify(args)) outcome();
    }
  }
  return (...args) => {
    wanted = args;
    return (running ??= work().finally(() => (running = null)));
  };
}
