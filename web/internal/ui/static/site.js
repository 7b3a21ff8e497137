// What every page gains from a script. Listeners sit on the document, so they serve parts that arrive later too.

// The answer to a form takes the address of the form's page, so that Back and reload never send it again.
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address);

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Plain HTTP, away from localhost, has no clipboard API.
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", put, { once: true });
  if (!document.execCommand("copy")) throw new Error("not copied");
}

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  copy(button.dataset.copy).then(() => {
    button.classList.add("copied");
    announce("Copied");
    setTimeout(() => { button.classList.remove("copied"); announce(""); }, 1500);
  }, () => announce("The browser did not allow copying"));
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  const search = document.querySelector("input[type=search]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  } else if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// The theme changes in place, so that nothing typed is lost.
document.querySelector("form.themes")?.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  document.documentElement.dataset.theme = submitter.value;
  for (const button of form.querySelectorAll("button")) button.ariaPressed = button === submitter;
  fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, submitter)), redirect: "manual", keepalive: true });
});

// A form is posted once, however often its button is pressed.
window.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy === "true") return event.preventDefault();
  form.ariaBusy = "true";
  setTimeout(() => { form.ariaBusy = null; }, 10_000);
});
window.addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
});

function relative(until) {
  const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
  const minutes = Math.round(Math.abs(until) / 60_000);
  if (Math.abs(until) < 60_000) return until > 5000 ? "in under a minute" : "just now";
  let amount = count(Math.round(minutes / 1440), "day");
  if (minutes < 2880) amount = count(Math.round(minutes / 60), "hour");
  if (minutes < 60) amount = count(minutes, "minute");
  return until > 0 ? `in ${amount}` : `${amount} ago`;
}

setInterval(() => {
  for (const time of document.querySelectorAll("time[data-relative]")) {
    time.textContent = relative(new Date(time.dateTime) - Date.now());
  }
}, 15_000);

document.querySelector(".field:has(.field-error) :is(input:not([type=hidden]), select, textarea)")?.focus();
