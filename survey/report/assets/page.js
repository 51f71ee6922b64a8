"use strict";
// What every page needs. Text is only ever set as text, so no name can become markup.

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const byId = (id) => document.getElementById(id);
const starLink = (name) => `star.html?${new URLSearchParams({ star: name })}`;
const counted = (number) => number.toLocaleString("en");

// Some browsers refuse storage to a page that opens from a folder.
function withSession(action) {
  try {
    return action(sessionStorage);
  } catch {
    return null;
  }
}

function showFault(error, where) {
  where.prepend(make("p", { className: "warning" }, error.message));
}

// The text is selected too, so that it can be copied by hand where the clipboard is closed to pages.
async function copyBeside(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  const written = navigator.clipboard?.writeText(text.textContent).then(
    () => true,
    () => false,
  );
  button.textContent = (await written) || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// A table that is too wide says so at its top, with buttons, since its scroll bar may be far below.
function watchTables() {
  for (const box of document.querySelectorAll(".scrolls")) {
    const button = (arrow, ariaLabel, side) =>
      make("button", { ariaLabel, onclick: () => box.scrollBy(side * 0.5 * box.clientWidth, 0) }, arrow);
    const hint = make(
      "div",
      { className: "sideways" },
      "Scroll for more columns",
      button("←", "Left", -1),
      button("→", "Right", 1),
    );
    const update = () => (hint.hidden = box.scrollWidth <= box.clientWidth + 1);
    const observer = new ResizeObserver(update);
    for (const element of [box, box.firstElementChild]) observer.observe(element);
    box.before(hint);
    update();
  }
}

// A page that fills in after it loads is too short when the browser tries to scroll to where its reader was.
function restoreScroll() {
  if (history.state?.scroll !== undefined) scrollTo(0, history.state.scroll);
  else if (location.hash) byId(location.hash.slice(1))?.scrollIntoView();
  const remember = () => history.replaceState({ scroll: scrollY }, "");
  addEventListener("scrollend", remember);
  addEventListener("click", remember, { capture: true });
}

document.addEventListener("click", ({ target }) => target.matches("button.copy") && copyBeside(target));
