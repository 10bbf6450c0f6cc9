// The rubric pane: items, the item editor, and the comment box with its suggestions.

const ITEM_KEYS = "1234567890qwertyuiop";
const MAX_SUGGESTIONS = 6;

const editor = { itemId: null, undoLabel: null };
const suggestions = { texts: [], index: 0 };
let renderedItems = "";

const formatPoints = (points) => String(Math.round(points * 100) / 100).replace("-", "−");

// Formulas are converted in Python, so text that was edited in an exported page shows as typed.
function createMarkup(text, className = "") {
  const element = createElement("div", { className, textContent: text });
  if (Object.hasOwn(state.markup, text)) setHtml(element, state.markup[text]);
  return element;
}

function renderItems(assessment) {
  const items = listItems(cursor.question);
  const signature = JSON.stringify([items, Object.keys(state.markup)]);
  if (signature !== renderedItems) {
    renderedItems = signature; // replacing a row during a click would drop the click
    elements.items.replaceChildren(...items.map(createItemRow));
  }
  for (const [index, [id, { points }]] of items.entries()) {
    const row = elements.items.children[index];
    const proportion = assessment?.proportions[id] ?? 0;
    const isPartial = proportion > 0 && proportion < 1;
    row.ariaChecked = isPartial ? "mixed" : String(proportion === 1);
    const earned = isPartial ? `${formatPoints(points * proportion)}/` : points > 0 ? "+" : "";
    row.querySelector("b").textContent = earned + formatPoints(points);
  }
}

function createItemRow([id, item], index) {
  const className = item.points < 0 ? "item deduction" : "item";
  const onclick = (event) => {
    if (event.target.closest("button")) editItem(id);
    else toggleItem(index, event.shiftKey);
  };
  return createElement(
    "div",
    { className, role: "checkbox", onclick },
    createElement("kbd", {}, ITEM_KEYS[index] ?? " "),
    createElement("b"),
    createElement("div", {}, createMarkup(item.text), createMarkup(item.note, "faint")),
    createElement("button", { title: "Edit this item", ariaLabel: "Edit this item" }, "✎"),
  );
}

// The id starts with the time, so that new items sort in the order of their creation.
const addItem = () => editItem(Date.now().toString(16) + createId().slice(0, 20));

function editItem(id) {
  const item = getItems(cursor.question).get(id) ?? { points: -1, text: "", note: "" };
  Object.assign(editor, { itemId: id, undoLabel: createId() });
  elements.itemPoints.value = item.points;
  elements.itemPoints.setCustomValidity("");
  elements.itemText.value = item.text;
  elements.itemNote.value = item.note;
  const users = cursor.question.answers.filter((each) => id in getAssessment(each.id).proportions);
  elements.itemUsage.textContent = `A change applies to every answer with this item: ${users.length} on this page.`;
  elements.itemDialog.showModal();
  elements.itemPoints.select();
}

function saveItem(isDeleted = false) {
  const previous = getItems(cursor.question).get(editor.itemId);
  const limit = cursor.question.max_score;
  const after = {
    points: readNumber(elements.itemPoints, -limit, limit) ?? previous?.points ?? 0,
    text: elements.itemText.value.toWellFormed(),
    note: elements.itemNote.value.toWellFormed(),
    is_deleted: isDeleted,
  };
  if (previous || after.text || after.note) {
    applyChanges([{ kind: "item", target: editor.itemId, after }], editor.undoLabel);
  }
}

function deleteItem() {
  saveItem(true);
  closeDialogs();
}

// Offer the lines of this question's other comments that contain each word of the last line.
function renderSuggestions() {
  const lines = elements.comment.value.split("\n");
  const words = lines.at(-1).toLowerCase().split(/\s+/);
  const comments = cursor.question.answers.map(({ id }) => getAssessment(id).comment);
  const counts = new Map();
  for (const comment of [...comments, ...(cursor.question.comments ?? [])]) {
    for (const line of comment.split("\n")) counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  const query = words.join(" ");
  const getRank = (line) => counts.get(line) + (line.toLowerCase().startsWith(query) ? 1e6 : 0);
  suggestions.texts = [...counts.keys()]
    .filter((line) => line.trim() && !lines.includes(line))
    .filter((line) => words.every((word) => line.toLowerCase().includes(word)))
    .sort((first, second) => getRank(second) - getRank(first))
    .slice(0, MAX_SUGGESTIONS);
  const options = suggestions.texts.map((text, index) => {
    const isSelected = index === suggestions.index;
    const onmousedown = (event) => {
      event.preventDefault(); // keep the focus in the comment box
      insertSuggestion(index);
    };
    const hint = isSelected ? createElement("kbd", {}, "Tab") : "";
    return createElement("div", { role: "option", ariaSelected: isSelected, onmousedown }, hint, text);
  });
  elements.suggestions.replaceChildren(...options);
  elements.suggestions.hidden = !options.length;
}

function insertSuggestion(index) {
  const lines = elements.comment.value.split("\n");
  elements.comment.value = lines.with(-1, suggestions.texts[index]).join("\n");
  saveComment();
}

function saveComment() {
  updateAnswers({ comment: elements.comment.value.toWellFormed() }, "comment");
  suggestions.index = 0;
  renderSuggestions();
}

function saveOverride() {
  const override = readNumber(elements.score, 0, cursor.question.max_score);
  if (override !== undefined) updateAnswers({ override }, "override");
}
