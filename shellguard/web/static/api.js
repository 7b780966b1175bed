// Talks to the server. Addresses are relative, so each carries the token that leads the page's own.

const LONGEST_SILENCE = 5000;

export class Failure extends Error {
  constructor(message, hints = [], status = 0) {
    super(message);
    Object.assign(this, { hints, status });
  }
}

async function post(name, question) {
  let response;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(question) });
  } catch {
    throw new Failure("the server does not answer", ["shellguard ui"]);
  }
  if (response.ok) return response;
  if (response.status === 403) throw new Failure(await response.text(), [], 403);
  const { error, hints } = await response.json();
  throw new Failure(error, hints, response.status);
}

export const ask = async (name, question = {}) => (await post(name, question)).json();
export const askForFile = async (name, question) => (await post(name, question)).blob();

/** `onState` gets "live", "offline", or "expired" once another launch has the port. */
export function listen(onChange, onState) {
  let source;
  let silence;
  // A suspended server keeps its connections open, but stops its beat.
  function expectBeat() {
    clearTimeout(silence);
    silence = setTimeout(() => onState("offline"), LONGEST_SILENCE);
  }
  function connect() {
    source?.close();
    clearTimeout(silence);
    // Browsers allow six connections to a server, so tabs in the background give theirs up.
    if (document.hidden) return;
    source = new EventSource("events");
    expectBeat();
    source.addEventListener("beat", () => {
      onState("live");
      expectBeat();
    });
    source.onmessage = onChange;
    source.onerror = async () => {
      clearTimeout(silence);
      onState("offline");
      if (source.readyState !== EventSource.CLOSED) return;
      const failure = await ask("usage").catch((error) => error);
      if (failure.status === 403) onState("expired");
      else setTimeout(connect, 1000);
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}
