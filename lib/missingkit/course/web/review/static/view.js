// Renders the header, the answer and its notices. Only HTML that Python rendered is parsed as HTML.

const elements = Object.fromEntries(Array.from(document.querySelectorAll("[id]"), (e) => [e.id, e]));
const renderedSignatures = new Map(); // by element

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const createButton = (label, onclick) => createElement("button", { onclick }, label);

function setHtml(element, html) {
  element.innerHTML = html;
  for (const child of element.querySelectorAll("[id]")) child.removeAttribute("id");
  return element;
}

// Keep the existing children if they are equivalent, so that a click or an open menu continues.
function updateChildren(element, children, context = "") {
  const signature = children.map((child) => child.outerHTML).join("") + context;
  if (renderedSignatures.get(element) !== signature) element.replaceChildren(...children);
  renderedSignatures.set(element, signature);
}

function showMessage(text) {
  elements.message.textContent = text;
  elements.messageDialog.showModal();
  elements.messageDialog.focus(); // not its button, which further typing would press
}

const showHelp = () => elements.helpDialog.showModal();

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.activeElement.blur();
}

function renderQuestion() {
  const { question } = cursor;
  setHtml(elements.prompt, question.prompt);
  setHtml(elements.modelAnswer, question.model_answer);
  setHtml(elements.markScheme, question.mark_scheme);
  setHtml(elements.guidance, question.guidance);
}

async function renderFragments(element, ids) {
  const createFragment = (id) => setHtml(createElement("div"), data.fragments[id] ?? "Loading…");
  element.fragmentIds = ids;
  element.replaceChildren(...ids.map(createFragment));
  if (ids.every((id) => id in data.fragments)) return;
  await loadFragments(ids).catch(() => {}); // the status line reports a stopped server
  if (element.fragmentIds === ids) element.replaceChildren(...ids.map(createFragment));
}

function renderOtherOutputs() {
  const answer = elements.otherDetails.open && cursor.group[cursor.memberIndex];
  renderFragments(elements.otherOutputs, answer ? answer.other_outputs : []);
}

function renderAnswer() {
  const answer = cursor.group[cursor.memberIndex];
  elements.answer.dataset.id = answer?.id ?? "";
  renderFragments(elements.answer, answer?.body ?? []);
  renderFragments(elements.outputs, answer?.relevant_outputs ?? []);
  renderOtherOutputs();
  elements.answerPane.scrollTop = 0;
  elements.score.setCustomValidity("");
  const [next] = findNextGroup() ?? [];
  if (next) loadFragments([...next.body, ...next.relevant_outputs]).catch(() => {});
}

function renderPage() {
  // An identical answer leaves the group if its assessment was changed elsewhere.
  cursor.group = cursor.group.filter((each) => getGroupKey(each) === getGroupKey(cursor.group[0]));
  if (cursor.memberIndex >= cursor.group.length) cursor.memberIndex = 0;
  const assessment = getCurrentAssessment();
  renderHeader();
  renderFilter();
  renderItems(assessment);
  renderControls(assessment);
  updateChildren(elements.notices, createNotices(assessment), serializeValue(assessment));
  renderStatus();
}

function renderHeader() {
  const tabs = data.questions.map((question) => {
    const [value, max] = [question.answers.filter(isGraded).length, question.answers.length];
    return createElement(
      "button",
      { ariaCurrent: question === cursor.question, onclick: () => showQuestion(question) },
      question.title,
      createElement("span", {}, `${value}/${max}`),
      createElement("progress", { max, value }),
    );
  });
  updateChildren(elements.questions, tabs);
}

function renderFilter() {
  const filters = buildFilters();
  if (!filters.has(cursor.filter)) cursor.filter = "all";
  const options = Array.from(filters, ([key, [label, predicate]]) => {
    return new Option(`${label} (${cursor.question.answers.filter(predicate).length})`, key);
  });
  updateChildren(elements.filter, options);
  elements.filter.value = cursor.filter;
  const groups = listFilteredGroups();
  const index = groups.findIndex((group) => group.includes(cursor.group[0]));
  elements.position.textContent = index < 0 ? "Answer" : `Answer ${index + 1} of ${groups.length}`;
}

function renderControls(assessment) {
  const { comment, score } = elements;
  elements.maxScore.textContent = formatPoints(cursor.question.max_score);
  elements.controls.disabled = !assessment;
  if (comment.value !== (assessment?.comment ?? "")) comment.value = assessment?.comment ?? "";
  if (document.activeElement !== score && score.validity.valid) score.value = assessment?.override ?? "";
  score.placeholder = assessment ? formatPoints(computeTotal(cursor.question, assessment)) : " ";
  elements.flag.ariaPressed = Boolean(assessment?.is_flagged);
  elements.undo.disabled = !undoStack.length;
  elements.author.textContent = assessment ? describeAuthor(cursor.group[0]) : "";
}

function formatAuthor(grader, timestamp) {
  const options = { dateStyle: "medium", timeStyle: "short" };
  return timestamp ? `${grader}, ${new Date(timestamp).toLocaleString([], options)}` : grader;
}

function describeAuthor(answer) {
  if (!isGraded(answer)) return "Not yet graded";
  const edit = pendingEdits.get(getEditKey(answer.id));
  const author = edit ? [edit.grader, edit.timestamp] : state.authors[answer.id];
  return author ? `Graded by ${formatAuthor(...author)}` : "Graded automatically";
}

function describeAssessment(assessment) {
  const score = assessment.override ?? computeTotal(cursor.question, assessment);
  const keys = listItems(cursor.question).flatMap(([id], index) =>
    id in assessment.proportions ? [ITEM_KEYS[index] ?? index + 1] : [],
  );
  const comment = assessment.comment && ` “${assessment.comment}”`;
  return `Score ${formatPoints(score)}, with items: ${keys.join(", ") || "none"}.${comment}`;
}

function createNotices(assessment) {
  const notices = [];
  const addNotice = (kind, text, ...buttons) => {
    const className = `notice ${kind}`;
    notices.push(createElement("div", { className }, createElement("div", {}, text), ...buttons));
  };
  if (data.questions.every((question) => !question.answers.some(needsGrading))) {
    const isComplete = data.questions.every((question) => question.answers.every(isGraded));
    const summary = isComplete ? "Every answer is graded." : "Only flagged answers are left.";
    addNotice("", summary + (data.is_exported ? " Download your grades, and send that file back." : ""));
  }
  if (cursor.question.is_scheme_changed) {
    addNotice("warning", "The notebook's mark scheme has changed since grading began. The items have not.");
  }
  if (!assessment) {
    addNotice("", "No answer matches this filter.");
    return notices;
  }
  const { group } = cursor;
  const [answer] = group;
  if (group.length > 1) {
    const hasVariants = group.some((each) => !areEqual(each.relevant_outputs, answer.relevant_outputs));
    const subject = `${group.length} ${answer.body.length ? "identical" : "blank"} answers`;
    const label = `Their outputs differ: show next (${cursor.memberIndex + 1} of ${group.length})`;
    const variantButton = hasVariants ? createButton(label, showNextMember) : "";
    addNotice("", `${subject}, graded as one.`, createButton("Grade separately", separateGroup), variantButton);
  } else if (!answer.body.length) {
    addNotice("", "This answer is blank.");
  }
  if (answer.is_blank && answer.body.length) {
    addNotice("", "The answer's cell is blank. The student added the following elsewhere.");
  }
  const original = cursor.question.answers.find((each) => each.digest === answer.digest && isGraded(each));
  if (original && !isGraded(answer)) {
    const graded = getAssessment(original.id);
    const copyButton = createButton("Give the same", () => updateAnswers(graded));
    addNotice("", `An identical answer is graded. ${describeAssessment(graded)}`, copyButton);
  }
  if (assessment.status === "outdated") {
    addNotice("warning", "This score was given to an earlier submission. Save it to confirm it.");
  }
  if (assessment.override !== null) {
    const text = `The typed score, ${formatPoints(assessment.override)}, overrides the rubric's total.`;
    addNotice("", text, createButton("Use the rubric", () => updateAnswers({ override: null })));
  }
  const conflicts = new Map(group.flatMap(getConflicts).map((edit) => [serializeValue(edit.after), edit]));
  for (const edit of conflicts.values()) {
    const subject = edit.outcome === "resubmitted" ? "The earlier submission was graded" : "Also graded";
    addNotice(
      "warning",
      `${subject} by ${formatAuthor(edit.grader, edit.timestamp)}.\n${describeAssessment(edit.after)}`,
      createButton("Use that version", () => resolveConflicts(edit.after)),
      createButton("Keep the current one", () => resolveConflicts({})),
    );
  }
  return notices;
}

function renderStatus() {
  const isDownloaded = accessStorage((storage) => Number(storage.getItem(downloadKey)) >= sync.lastTime);
  let text = pendingEdits.size ? "Saving…" : "Saved";
  if (data.is_exported) {
    text = isDownloaded ? "No changes to download" : "Saved in this browser; not yet downloaded";
    if (!sync.hasStorage) text = "This browser stores nothing. Download before you close the tab.";
  } else if (sync.error) {
    text = `${sync.error} Changes are kept in this ${sync.hasStorage ? "browser" : "tab"} until then.`;
  }
  elements.status.textContent = text;
  elements.status.className = sync.error || (data.is_exported && !sync.hasStorage) ? "error" : "";
}
