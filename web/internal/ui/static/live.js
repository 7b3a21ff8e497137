// Keeps the page of an environment current, and every countdown running.

import { morph, parse, say, sayLapsed, signedOut, unreachable } from "./morph.js";

const maxLogText = 1 << 19, maxLogChunks = 1500, maxRetryWait = 15_000;
const $ = (selector) => document.querySelector(selector);

function update(next, keep) {
  const status = $("#status").textContent;
  morph($("#live"), next, keep);
  document.title = `${$("#live").dataset.title} · torq`;
  if ($("#status").textContent !== status) $("#announcer").textContent = $("#live").dataset.title;
  tick();
}

// The clocks go by the server's time.
const skew = $("#connection") ? new Date($("#connection").dataset.now) - Date.now() : 0;

function span(milliseconds) {
  const s = Math.max(0, Math.floor(milliseconds / 1000)), [m, h, d] = [60, 3600, 86400].map((unit) => Math.floor(s / unit));
  if (d) return `${d}d ${h % 24}h`;
  if (h) return `${h}h ${m % 60}m`;
  return m ? `${m}m ${s % 60}s` : `${s}s`;
}

function tick() {
  const now = Date.now() + skew;
  for (const clock of document.querySelectorAll("[data-countdown]")) {
    const left = new Date(clock.dateTime) - now;
    clock.textContent = left > 0 ? `${span(left)} left` : "expired";
    clock.classList.toggle("soon", left < 15 * 60_000);
  }
  for (const clock of document.querySelectorAll("[data-since]")) clock.textContent = span(now - new Date(clock.dataset.since));
}

// A log's scrollTop is 0 at its end, and below that further up.
const following = () => $(".log").scrollTop > -8;

// Whoever has scrolled up is reading: the log stands still, and catches up once they are back at its end.
let logIsBehind = false;

function addLog({ type, data, lastEventId }) {
  const log = $(".log"), chunks = $(".log-chunks"), earlier = $(".log-earlier");
  logIsBehind ||= !following();
  if (logIsBehind) return;
  if (type === "tail") chunks.replaceChildren();
  chunks.append(parse(data));
  log.dataset.end = lastEventId;
  let cut = type === "tail";
  for (let size = chunks.textContent.length; size > maxLogText || chunks.children.length > maxLogChunks; cut = true) {
    size -= chunks.firstChild.textContent.length;
    chunks.firstChild.remove();
  }
  if (cut) {
    const address = new URL(earlier.href);
    address.searchParams.set("before", chunks.firstChild.dataset.position);
    Object.assign(earlier, { href: address, hidden: false });
  }
  log.scrollTop = 0;
}

let source, retry, failures = 0;

function disconnect() {
  source?.close();
  clearTimeout(retry);
}

// A browser has six connections for a host, so a page has one stream, and none while it is hidden.
function connect() {
  disconnect();
  if (document.hidden) return;
  const address = new URL($("#live").dataset.events, location.href);
  address.searchParams.set("after", $(".log").dataset.end);
  logIsBehind = false;
  source = new EventSource(address);
  source.addEventListener("page", ({ data }) => {
    failures = 0;
    say($("#connection"), "");
    update(parse(data).firstElementChild, "[data-keep]");
  });
  source.addEventListener("log", addLog);
  source.addEventListener("tail", addLog);
  source.addEventListener("done", disconnect);
  source.addEventListener("error", recover);
}

// An EventSource does not tell why it failed, so recover asks.
async function recover() {
  const failed = source;
  disconnect();
  const reply = await fetch($("#live").dataset.page, { method: "HEAD" }).catch(() => null);
  if (source !== failed) return;
  if (reply?.status === 403 || reply?.status === 404) return say($("#connection"), "This page is no longer live. Reload it to see why.");
  if (signedOut(reply)) sayLapsed($("#connection"));
  else if (failures > 0) say($("#connection"), unreachable);
  retry = setTimeout(connect, Math.min(500 * 2 ** failures++, maxRetryWait));
}

let lastVisit = 0;

// visit shows another view of this environment without leaving the page. It is false if the server sent none.
async function visit(address, options) {
  const turn = ++lastVisit;
  const html = await fetch(address, options).then((reply) => (reply.ok ? reply.text() : ""), () => "");
  const next = parse(html).getElementById("live");
  if (turn !== lastVisit || !next) return turn !== lastVisit;
  update(next, ".log");
  connect();
  return true;
}

async function onClick(event) {
  if (event.target.closest("#follow")) {
    $(".log").scrollTop = 0;
    $(".log").focus({ preventScroll: true });
  }
  const link = event.target.closest("a.dag-node, a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const address = new URL(link.getAttribute("href"), location.href), holder = link.closest("dd");
  if (!(await visit(address))) return location.assign(address);
  if (address.href !== location.href) history.pushState(null, "", address);
  if (holder) return holder.querySelector("button")?.focus();
  $(address.hash || "#grain-title, #log-title").scrollIntoView({ block: "nearest" });
}

async function onSubmit(event) {
  const form = event.target, holder = form.closest("dd");
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (!(await visit(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }))) return form.submit();
  holder?.querySelector("[data-copy]")?.focus();
}

function onScroll({ target }) {
  if (target !== $(".log")) return;
  $("#follow").hidden = following();
  if (logIsBehind && following()) connect();
}

// In a graph wider than its frame, what matters may be out of sight.
function showFocalGrain() {
  const frame = $(".dag"), node = $(".dag-node[aria-current]") ?? $(".dag-node:is(.danger, .warning)") ?? $(".dag-node.info") ?? $(".dag-node");
  if (!node) return;
  const outer = frame.getBoundingClientRect(), inner = node.getBoundingClientRect();
  frame.scrollBy((inner.left + inner.right - outer.left - outer.right) / 2, (inner.top + inner.bottom - outer.top - outer.bottom) / 2);
}

document.addEventListener("list-updated", tick);
setInterval(tick, 1000);
tick();
if ($("#live")) {
  document.addEventListener("click", onClick);
  document.addEventListener("submit", onSubmit);
  document.addEventListener("scroll", onScroll, true);
  document.addEventListener("visibilitychange", connect);
  // A dialog was left alone while it was open.
  document.addEventListener("toggle", ({ target, newState }) => target.popover && newState === "closed" && connect(), true);
  window.addEventListener("popstate", async () => (await visit(location.href)) || location.reload());
  showFocalGrain();
  connect();
}
