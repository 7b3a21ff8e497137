// Keeps the catalog's cards, and a launch form's commands, current as one types. The server renders both.

// follow calls refresh once typing pauses, and drops any answer that has been overtaken.
function follow(form, refresh) {
  let timer, request;
  form?.addEventListener("input", () => {
    clearTimeout(timer);
    request?.abort();
    request = new AbortController();
    const { signal } = request;
    timer = setTimeout(() => refresh(form, signal).catch((error) => signal.aborted || console.warn(error)), 120);
  });
}

async function read(address, options) {
  const reply = await fetch(address, options);
  if (!reply.ok) throw new Error(`the server answered ${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

follow(document.querySelector(".catalog-filters"), async (form, signal) => {
  const address = new URL(form.action);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const results = (await read(address, { signal })).getElementById("results");
  document.getElementById("results").replaceWith(results);
  document.getElementById("announcer").textContent = results.dataset.summary;
  history.replaceState(null, "", address);
});

follow(document.getElementById("launch"), async (form, signal) => {
  const body = new URLSearchParams(new FormData(form));
  // The commands need only know that a secret was typed.
  for (const field of form.querySelectorAll("[type=password]")) body.set(field.name, field.value && "typed");
  const commands = document.getElementById("commands");
  try {
    commands.replaceChildren(...(await read(form.dataset.commands, { method: "POST", body, signal })).body.childNodes);
  } catch {
    if (!signal.aborted) commands.textContent = "The commands could not be brought up to date. Reload the page.";
  }
});
