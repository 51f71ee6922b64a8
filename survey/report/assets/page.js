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
  const written = navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = (await written) || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function watchTables() {
  const observer = new ResizeObserver(() => {
    for (const box of document.querySelectorAll(".scrolls")) {
      box.classList.toggle("overflowing", box.scrollWidth > box.clientWidth + 1);
    }
  });
  for (const element of document.querySelectorAll(".scrolls, .scrolls table")) observer.observe(element);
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
