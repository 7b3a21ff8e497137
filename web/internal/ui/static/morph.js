// What the pages that keep themselves current share.

export const parse = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;

// Over plain HTTP the server cannot tell a script from a person, and sends both to sign in.
export const signedOut = (reply) => reply?.status === 401 || Boolean(reply?.redirected);

export const unreachable = "The server cannot be reached, so this page may be out of date. Trying again…";

// say shows a text in a notice, or with "" hides that.
export function say(notice, text) {
  if (notice.textContent !== text) Object.assign(notice, { textContent: text, hidden: !text });
}

// sayLapsed leaves the page as it is, with whatever was typed into it.
export function sayLapsed(notice, consequence = "this page is no longer live") {
  if (notice.querySelector("a")) return;
  const line = document.createElement("p");
  line.append(`Your sign-in has ended, so ${consequence}. `, Object.assign(document.createElement("a"), { href: "/login", target: "_blank", textContent: "Sign in again, in a new tab" }));
  notice.replaceChildren(line);
  notice.hidden = false;
}

// An open dialog goes on asking about the version that it was opened at, so that the server can refuse it as stale.
const asked = ":popover-open form:has([name=version])";

// morph makes an element like another by changing only what differs, so that focus, scroll, open sections and
// typed text all stay. It leaves alone whatever matches keep.
export function morph(old, next, keep) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.matches(keep) || old.matches(asked) || old.isEqualNode(next)) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || old.getAttribute(name) === value || (name === "value" && old.type === "text")) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // Children are matched by id, or else by order. None is ever moved, which would blur or close it.
  const ids = new Set([...next.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const byID = new Map([...old.children].map((child) => [child.id, child]));
  let cursor = old.firstChild;
  const dropUntil = (end) => {
    while (cursor && cursor !== end) {
      const gone = cursor;
      cursor = cursor.nextSibling;
      gone.remove();
    }
  };
  for (const child of [...next.childNodes]) {
    const match = child.id ? byID.get(child.id) : !cursor?.id && cursor;
    if (match?.parentNode === old && match.nodeName === child.nodeName) {
      dropUntil(match);
      cursor = match.nextSibling;
      morph(match, child, keep);
    } else {
      old.insertBefore(child, cursor);
    }
  }
  dropUntil(null);
}
