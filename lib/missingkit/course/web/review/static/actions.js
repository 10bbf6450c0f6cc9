// The grader's changes, and their undo stack.

const undoStack = [];

// Apply `changes` as one step of undo. Consecutive steps with the same `label` are combined.
function applyChanges(changes, label = null) {
  const { question } = cursor;
  if (!changes.length) return;
  const last = undoStack.at(-1);
  if (label && last?.label === label) {
    last.changes = changes;
  } else {
    const previousValues = changes.map((change) => getValue(question, change));
    undoStack.push({ label, question, changes, previousValues });
  }
  for (const change of changes) stageEdit(question, change);
  renderPage();
  synchronizeState();
}

function updateAnswers(fields, label = null, options = {}) {
  const changes = cursor.group.map(({ id, digest }) => {
    const after = { ...getAssessment(id), ...fields };
    return { kind: "answer", target: id, digest, after, ...options };
  });
  applyChanges(changes, label && `${label} ${cursor.group.map(({ id }) => id)}`);
}

function undoChange() {
  const step = undoStack.pop();
  if (!step) return;
  const { question, changes, previousValues } = step;
  if (changes.some((change) => !areEqual(getValue(question, change), change.after))) {
    showMessage("That change cannot be undone, because the value has since been changed elsewhere.");
  } else {
    for (const [index, change] of changes.entries()) {
      const after = previousValues[index] ?? { ...change.after, is_deleted: true };
      stageEdit(question, { ...change, after });
    }
  }
  showTarget(question, changes[0].target);
  renderPage();
  synchronizeState();
}

const getCurrentAssessment = () => cursor.group[0] && getAssessment(cursor.group[0].id);

// Partial credit steps down by 1 point from an item of 2 or more, and otherwise by half the item.
function toggleItem(index, isPartial) {
  const [id, item] = listItems(cursor.question)[index] ?? [];
  if (!item || !cursor.group.length) return;
  const { [id]: current, ...proportions } = getCurrentAssessment().proportions;
  const step = Math.abs(item.points) >= 2 ? 1 / Math.abs(item.points) : 0.5;
  const proportion = isPartial ? (current ?? 1) - step : current ? 0 : 1;
  if (proportion > 1e-9) proportions[id] = proportion;
  updateAnswers({ proportions });
}

function toggleAllItems() {
  if (!cursor.group.length) return;
  const proportions = { ...getCurrentAssessment().proportions };
  const credits = listItems(cursor.question).filter(([, item]) => item.points > 0);
  const hasAll = credits.every(([id]) => proportions[id] === 1);
  for (const [id] of credits) {
    if (hasAll) delete proportions[id];
    else proportions[id] = 1;
  }
  updateAnswers({ proportions });
}

const toggleFlag = () => updateAnswers({ is_flagged: !getCurrentAssessment()?.is_flagged });

function confirmAnswer() {
  if (!cursor.group.length || !elements.score.reportValidity()) return;
  document.activeElement.blur();
  if (!isGraded(cursor.group[0])) updateAnswers({ status: "graded" });
  advanceCursor();
}

function resolveConflicts(fields) {
  updateAnswers(fields, null, { resolves_conflicts: true });
}

function separateGroup() {
  for (const { id } of cursor.group) separatedIds.add(id);
  showGroup([cursor.group[cursor.memberIndex]]);
}

function showNextMember() {
  cursor.memberIndex = (cursor.memberIndex + 1) % cursor.group.length;
  renderAnswer();
  renderPage();
}

async function showStudents() {
  if (data.is_exported || !cursor.group.length) return;
  const students = JSON.parse(await sendRequest("students", cursor.group.map(({ id }) => id)));
  showMessage(`Written by ${Object.values(students).sort().join(", ")}.`);
}

function reportRejection({ edit, outcome }) {
  const question = data.questions.find(({ key }) => key === edit.question);
  const messages = {
    conflict: "This answer was changed elsewhere at the same time. Both versions are kept: choose one.",
    resubmitted: "This answer has been resubmitted. Reload the page to grade the new one.",
    unknown: "An answer is no longer in the gradebook, so its score was not saved. Reload the page.",
  };
  closeDialogs();
  if (question) showTarget(question, edit.target);
  const { points, text } = edit.after;
  const itemMessage = `That item was changed elsewhere, so your version was not saved: ${points}, ${text}`;
  showMessage(edit.kind === "item" ? itemMessage : messages[outcome]);
}

// Return the number in `input`, or null if it is empty. Report a value outside the range.
function readNumber(input, minimum, maximum) {
  const text = input.value.trim().replace(",", ".").replace("−", "-");
  const value = text ? Number(text) : null;
  const isValid = value === null || (value >= minimum && value <= maximum);
  input.setCustomValidity(isValid ? "" : `Enter a number from ${minimum} to ${maximum}.`);
  return isValid ? value : undefined;
}
