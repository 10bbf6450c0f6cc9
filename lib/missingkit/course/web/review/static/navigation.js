// The current question, filter and group. A group is the identical answers that are graded as one.

const cursor = { question: data.questions[0], group: [], memberIndex: 0, filter: "all" };
const separatedIds = new Set(); // of identical answers that the grader grades one by one
const serializations = new WeakMap(); // by assessment

const isGraded = (answer) => getAssessment(answer.id).status === "graded";
const needsGrading = (answer) => !isGraded(answer) && !getAssessment(answer.id).is_flagged;
const getConflicts = (answer) => state.conflicts[answer.id] ?? [];
const getFirstIndex = (group) => cursor.question.answers.indexOf(group[0]);

function getGroupKey(answer) {
  if (separatedIds.has(answer.id)) return answer.id;
  const assessment = getAssessment(answer.id);
  if (!serializations.has(assessment)) serializations.set(assessment, serializeValue(assessment));
  return answer.digest + serializations.get(assessment);
}

const listGroups = (question) => [...Map.groupBy(question.answers, getGroupKey).values()];

// Return the label and predicate of each filter, by key.
function buildFilters() {
  const filters = new Map([
    ["all", ["All answers", () => true]],
    ["ungraded", ["Not yet graded", (answer) => !isGraded(answer)]],
    ["flagged", ["Flagged", (answer) => getAssessment(answer.id).is_flagged]],
    ["conflicts", ["Conflicts", (answer) => getConflicts(answer).length > 0]],
  ]);
  for (const [index, [id, item]] of listItems(cursor.question).entries()) {
    const hasItem = (answer) => id in getAssessment(answer.id).proportions;
    const label = `${ITEM_KEYS[index] ?? ""}: ${item.text.slice(0, 45)}`;
    filters.set(`with ${id}`, [`With ${label}`, hasItem]);
    filters.set(`without ${id}`, [`Without ${label}`, (each) => isGraded(each) && !hasItem(each)]);
  }
  for (const grader of new Set(Object.values(state.authors).map(([name]) => name))) {
    filters.set(`by ${grader}`, [`By ${grader}`, (each) => state.authors[each.id]?.[0] === grader]);
  }
  return filters;
}

function listFilteredGroups() {
  const filters = buildFilters();
  const [, predicate] = filters.get(cursor.filter) ?? filters.get("all");
  return listGroups(cursor.question).filter((group) => group.some(predicate));
}

function showGroup(group = []) {
  Object.assign(cursor, { group, memberIndex: 0 });
  renderAnswer();
  renderPage();
}

function showQuestion(question, filter = "all") {
  Object.assign(cursor, { question, filter });
  renderQuestion();
  const groups = listFilteredGroups();
  showGroup((filter === "all" && groups.find(([first]) => needsGrading(first))) || groups[0]);
}

function showTarget(question, target) {
  if (question !== cursor.question) showQuestion(question);
  const group = listGroups(question).find((each) => each.some(({ id }) => id === target));
  if (group && !cursor.group.some(({ id }) => id === target)) showGroup(group);
}

// Return the other groups that pass the filter, from the one after the cursor to the one before.
function listFollowingGroups() {
  const index = getFirstIndex(cursor.group);
  const groups = listFilteredGroups().filter((group) => !group.includes(cursor.group[0]));
  const start = Math.max(groups.findIndex((group) => getFirstIndex(group) > index), 0);
  return [...groups.slice(start), ...groups.slice(0, start)];
}

const showNext = () => showGroup(listFollowingGroups().at(0) ?? cursor.group);
const showPrevious = () => showGroup(listFollowingGroups().at(-1) ?? cursor.group);

function stepQuestion(step) {
  const index = data.questions.indexOf(cursor.question) + step;
  showQuestion(data.questions.at(index % data.questions.length));
}

function findNextGroup() {
  const groups = listFollowingGroups();
  if (cursor.filter !== "all") return groups[0];
  return groups.find(([first]) => needsGrading(first)) ?? null;
}

function advanceCursor() {
  const group = findNextGroup();
  const question = data.questions.find((each) => each.answers.some(needsGrading));
  if (group || cursor.filter !== "all") showGroup(group ?? listFilteredGroups()[0]);
  else if (question) showQuestion(question);
  else showNext();
}
