// Keeps a list current, and narrows it as one types. The server renders it: see Live and Search in list.templ.

import { morph, parse, say, sayLapsed, signedOut, unreachable } from "./morph.js";

// A slow list is asked for less often, so that no reader takes more than a share of the server.
const minRest = 2000, maxRest = 30_000, restFactor = 10, typingPause = 120;
const list = document.querySelector("[data-live]"), filters = document.querySelector(".list-filters");
const notice = document.getElementById("list-connection");
let address = list?.dataset.live;
let timer, request, searched = false;

// schedule drops any answer that is still on its way.
function schedule(wait) {
  clearTimeout(timer);
  request?.abort();
  if (!document.hidden) timer = setTimeout(refresh, wait);
}

async function refresh() {
  const { signal } = (request = new AbortController()), began = performance.now();
  const reply = await fetch(address, { signal }).catch(() => null);
  const next = reply?.ok && parse(await reply.text().catch(() => "")).querySelector("[data-live]");
  if (signal.aborted) return;
  if (signedOut(reply)) sayLapsed(notice, "this list is no longer live, and cannot be searched");
  else if (next) show(next);
  else say(notice, reply?.status < 500 ? "This list is no longer live. Reload the page to see why." : unreachable);
  schedule(Math.min(Math.max(minRest, restFactor * (performance.now() - began)), maxRest));
}

function show(next) {
  say(notice, "");
  morph(list, next, ":popover-open, [aria-busy]");
  document.dispatchEvent(new Event("list-updated"));
  if (!searched) return;
  searched = false;
  history.replaceState(null, "", address);
  document.getElementById("announcer").textContent = list.dataset.summary;
}

function search(event) {
  event.preventDefault();
  address = new URL(filters.getAttribute("action"), location.href);
  address.search = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  searched = true;
  schedule(typingPause);
}

if (list) {
  filters?.addEventListener("input", search);
  filters?.addEventListener("submit", search);
  document.addEventListener("visibilitychange", () => schedule(0));
  schedule(minRest);
}
