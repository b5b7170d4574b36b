// Text only ever enters the page as text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const number = (value) => value.toLocaleString("en");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// On a phone each cell stands alone, under its heading.
function table(className, headings, rows) {
  const cell = (content, index) => {
    const made = element("td", "", content);
    made.dataset.label = headings[index];
    return made;
  };
  const body = element("tbody", "");
  for (const cells of rows) body.append(element("tr", "", ...cells.map(cell)));
  const head = element("thead", "", element("tr", "", ...headings.map((heading) => element("th", "", heading))));
  return element("table", `cards ${className}`, head, body);
}

// What is folded away is built when it is first opened.
function filledOnOpening(details, build) {
  details.fill = () => (details.filled ??= details.appendChild(build()));
  details.addEventListener("toggle", details.fill);
  return details;
}

// Prose and commands in turn. One click selects a whole command, and nothing else.
function withCommands(pieces) {
  return pieces.map((piece, index) => (index % 2 ? element("code", "command", piece) : piece));
}
