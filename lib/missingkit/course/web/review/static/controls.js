// Binds keys and buttons to actions, and starts the page.

const BUTTON_ACTIONS = {
  addItem,
  closeDialogs,
  confirmAnswer,
  deleteItem,
  downloadEdits,
  showHelp,
  showNext,
  showPrevious,
  toggleAllItems,
  toggleFlag,
  undoChange,
};

const KEY_ACTIONS = {
  enter: confirmAnswer,
  arrowright: showNext,
  arrowleft: showPrevious,
  "]": () => stepQuestion(1),
  "[": () => stepQuestion(-1),
  "+": addItem,
  "?": showHelp,
  a: toggleAllItems,
  c: () => elements.comment.focus(),
  f: toggleFlag,
  n: showStudents,
  s: () => {
    elements.score.focus();
    elements.score.select();
  },
  z: undoChange,
};

function findPageAction(event) {
  const key = event.key.toLowerCase();
  if (event.getModifierState("AltGraph")) return KEY_ACTIONS[key];
  if (event.ctrlKey || event.metaKey || event.altKey) return key === "z" ? undoChange : null;
  if (key === "enter" && event.target.closest("button, summary, select, a")) return null;
  if (event.repeat && !key.startsWith("arrow")) return null; // a held Enter would score many answers
  // A digit is identified by its position, since Shift and the layout change its character.
  const index = ITEM_KEYS.indexOf(event.code.match(/^Digit(\d)$/)?.[1] ?? key);
  return index < 0 ? KEY_ACTIONS[key] : () => toggleItem(index, event.shiftKey);
}

function findInputAction(event) {
  if (event.key === "Escape") return () => event.target.blur();
  if (event.key === "Enter" && !event.shiftKey) return confirmAnswer;
  if (event.target !== elements.comment || elements.suggestions.hidden) return null;
  if (event.key === "Tab" && !event.shiftKey) return () => insertSuggestion(suggestions.index);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const selectSuggestion = () => {
    const count = suggestions.texts.length;
    suggestions.index = (suggestions.index + step + count) % count;
    renderSuggestions();
  };
  return step && selectSuggestion;
}

function findAction(event) {
  if (event.isComposing) return null;
  const isTyping = event.target.matches("input, textarea");
  if (!document.querySelector("dialog[open]")) {
    return isTyping ? findInputAction(event) : findPageAction(event);
  }
  const isDone = isTyping && event.key === "Enter" && !event.shiftKey;
  return isDone && (() => elements.itemPoints.reportValidity() && closeDialogs());
}

document.addEventListener("keydown", (event) => {
  const action = findAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, summary");
  if (event.detail) control?.blur(); // after a mouse click, Enter must still save the answer
  BUTTON_ACTIONS[control?.dataset.action]?.();
});

elements.filter.onchange = () => {
  elements.filter.blur();
  showQuestion(cursor.question, elements.filter.value);
};
elements.comment.oninput = saveComment;
elements.comment.onfocus = () => {
  suggestions.index = 0;
  renderSuggestions();
};
elements.comment.onblur = () => (elements.suggestions.hidden = true);
elements.score.oninput = saveOverride;
elements.itemDialog.oninput = () => saveItem();
elements.otherDetails.ontoggle = renderOtherOutputs;
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclose = () => document.activeElement.matches("button") && document.activeElement.blur();
}

startStore();
showQuestion(data.questions.find((each) => each.answers.some(needsGrading)) ?? data.questions[0]);
