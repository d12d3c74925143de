// Says what failed or hangs and what to type, and tries the export's files again.

import { complain, facts } from "./panel.js";

// In milliseconds.
const PATIENCE = 10_000, FIRST_PAUSE = 500, LONGEST_PAUSE = 8_000;
const MOST_NAMED = 3;

const pins = JSON.parse(document.querySelector("[type=importmap]").textContent).integrity;

const { install, view, offline, build } = facts.commands;
const RESTART = `Start it again with:\n${view}`;
const REBUILD = `If you have exported since this page opened, reload it. If not, export again from Blender, or with:\n${build}`;
const INSTALL = `${facts.cdn ? "To work without it, type this where there is internet" : "Type"}:\n${install}\nThen stop the viewer, and start it with:\n${offline}`;
const WORDS = {
  unreachable: names => `The viewer's server cannot be reached, so ${names} did not load. ${RESTART}`,
  hanging: names => `Still waiting for the viewer's server to send ${names}. If it is stuck, stop it with Ctrl-C. ${RESTART}`,
  refused: names => `The viewer's server answered with an error for ${names}. If that lasts, stop it with Ctrl-C. ${RESTART}`,
  missing: names => `Missing from the export: ${names}. ${REBUILD}`,
  damaged: names => `Damaged, or not written by QuadTerra: ${names}. ${REBUILD}`,
};

const plainFetch = fetch;
const faults = new Map(); // By address: a key of WORDS.
const failures = new Map(); // By address: how many in a row.
let libraryFault = "";

export const pinOf = url => pins[url.replace(location.origin, "")];
const absolute = url => new URL(url, location).href;

function show() {
  const lines = Object.entries(WORDS).map(([kind, words]) => {
    const urls = [...faults.keys()].filter(url => faults.get(url) === kind).sort();
    const names = urls.slice(0, MOST_NAMED).map(url => new URL(url).pathname.replace("/export/", "")).join(", ");
    return names && words(urls.length > MOST_NAMED ? `${names} and ${urls.length - MOST_NAMED} more` : names);
  });
  complain([libraryFault, ...lines].filter(Boolean).join("\n\n"));
}

// Loaders do not tell why they failed, so this asks for the file once more.
async function faultOf(url) {
  try {
    const { ok, status, body } = await plainFetch(url);
    body.cancel();
    return ok ? "damaged" : status === 404 ? "missing" : "refused";
  } catch {
    return "unreachable";
  }
}

// A file of the export has been asked for. Returns what to call when the answer is here.
export function asked(address) {
  const url = absolute(address);
  const timer = setTimeout(() => (faults.set(url, "hanging"), show()), PATIENCE);
  return () => {
    clearTimeout(timer);
    if (faults.get(url) === "hanging") forget(url);
  };
}

// The file has arrived, or is no longer wanted.
export function forget(address) {
  const url = absolute(address);
  failures.delete(url);
  if (faults.delete(url)) show();
}

// Calls `retry` after a pause that grows. A single failure is not worth a message.
export async function failed(address, retry) {
  const url = absolute(address), count = failures.get(url) ?? 0;
  failures.set(url, count + 1);
  setTimeout(retry, Math.min(FIRST_PAUSE * 2 ** count, LONGEST_PAUSE));
  if (!count) return;
  const fault = await faultOf(url);
  if (failures.has(url)) faults.set(url, fault);
  show();
}

// For a file that loads, and makes no sense.
export function damaged(address) {
  faults.set(absolute(address), "damaged");
  show();
}

async function whyNotStarted(error) {
  const source = facts.cdn ? new URL(facts.cdn).host : "the --libraries folder";
  for (const [url, integrity] of Object.entries(pins)) {
    if (await plainFetch(url, { integrity }).then(({ ok }) => ok, () => false)) continue;
    const name = url.replace(facts.cdn || "/", ""), fault = await faultOf(url);
    if (fault === "damaged") return `${name} from ${source} is not the file that QuadTerra was tested with, so it was not run. ${INSTALL}`;
    if (fault !== "unreachable") return `${name} could not be had from ${source}. ${INSTALL}`;
    if (!facts.cdn) return WORDS.unreachable(name);
    return `The viewer's libraries come from ${source}, which cannot be reached. Go online and reload this page. ${INSTALL}`;
  }
  if (!document.createElement("canvas").getContext("webgl2")) {
    return "This browser has no WebGL 2. Turn on graphics acceleration in its settings, or open this address in another browser.";
  }
  return `The viewer could not start (${error.message}). Reload this page.`;
}

// Waits for libraries to load. If they fail, it says why and never returns.
export async function libraries(loading) {
  const waiting = facts.cdn
    ? `Still waiting for ${new URL(facts.cdn).host} to send the viewer's libraries. ${INSTALL}`
    : WORDS.hanging("the libraries");
  const say = text => ((libraryFault = text), show());
  const timer = setTimeout(say, PATIENCE, waiting);
  try {
    const result = await loading.finally(() => clearTimeout(timer));
    if (libraryFault === waiting) say("");
    return result;
  } catch (error) {
    console.error(error);
    say(await whyNotStarted(error));
    return new Promise(() => {});
  }
}

// The import map's hashes cover only modules, and the libraries fetch their WebAssembly themselves.
window.fetch = (request, options) => {
  const url = absolute(request.url ?? request), integrity = pinOf(url);
  if (integrity) return libraries(plainFetch(request, { ...options, integrity }));
  if (!url.startsWith(absolute("/export/"))) return plainFetch(request, options);
  return plainFetch(request, options)
    .then(async response => new Response(await response.arrayBuffer(), response))
    .finally(asked(url));
};
