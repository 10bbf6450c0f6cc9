// DOM construction and formatting. A string always becomes a text node, never markup.

/** Create an element. `selector` is "tag" or "tag.class". Falsy children are skipped. */
export function createElement(selector, ...children) {
  const [tag, ...classNames] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classNames);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function createButton(label, onClick, className = "mk-button") {
  const button = createElement(`button.${className}`, label);
  button.addEventListener("click", onClick);
  return button;
}

/** Create a button that opens the file chooser, and passes the chosen file to `onFile`. */
export function createFileButton(label, accept, onFile, className) {
  const input = Object.assign(createElement("input"), { type: "file", accept });
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = "";
    if (file) onFile(file);
  });
  return createButton(label, () => input.click(), className);
}

/** Create a paragraph that lists `names` after `label`, or nothing if there are none. */
export function createNameList(label, names) {
  return names.length > 0 && createElement("p", `${label}: ${names.join(", ")}.`);
}

/** Format an ISO 8601 timestamp in the browser's locale and time zone. */
export function formatTime(timestamp) {
  return new Date(timestamp).toLocaleString([], {
    weekday: "short",
    day: "numeric",
    month: "short",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
}
