// A homework's row in the table of the home page.

import { createButton, createElement, createFileButton, formatTime } from "./elements.js";
import { checkHomework, gradeHomework, submitHomework } from "./homework.js";

/** `page` is the HomePage, and `home` its whole state. */
export function renderHomework(page, { name, deadline, notebooks, submission, feedback }, home) {
  const createFlowButton = (label, flow, path) =>
    createButton(label, () => flow(page.client, page.prefix + path).then(() => page.refresh()));
  const released = notebooks.filter((notebook) => !notebook.is_copy);
  const copies = notebooks.filter((notebook) => notebook.is_copy);
  const getFileName = ({ path }) => path.split("/").at(-1);
  const titles = [
    released.map(({ title, path }) => createElement("div", page.createLink(title, path))),
    copies.map((copy) =>
      createElement("div.mk-detail", "Yours: ", page.createLink(getFileName(copy), copy.path)),
    ),
    // With a copy, the student submits from the notebook itself, so the choice is explicit.
    notebooks.length === 1 &&
      createElement(
        "div.mk-actions",
        createFlowButton("Check", checkHomework, notebooks[0].path),
        home.has_solutions
          ? createFlowButton("Grade myself", gradeHomework, notebooks[0].path)
          : createFlowButton("Submit", submitHomework, notebooks[0].path),
      ),
  ];
  const checks = notebooks
    .filter(({ check }) => check)
    .map((notebook) => renderCheck(notebook.check, notebooks.length > 1 && getFileName(notebook)));
  const addFeedback = (file) =>
    page.showFeedback(name, () => page.client.runAction("import-feedback", name, file));
  const pages = feedback.map(({ path, time }) =>
    createElement(
      "div",
      createButton("Read feedback", () => page.showFeedback(name, () => path), "mk-link"),
      createElement("div.mk-detail", formatTime(time)),
    ),
  );
  const cells = [
    titles,
    deadline ? formatTime(deadline) : "None given",
    checks.length > 0 ? checks : "Not checked yet",
    renderSubmission(submission),
    [
      pages,
      createFileButton("Add a feedback file", ".html,.htm", addFeedback, "mk-link.mk-detail"),
    ],
  ];
  return createElement(
    "tr",
    cells.map((cell) => createElement("td", cell)),
  );
}

function renderCheck({ passed_count, answered_count, failed_count, is_edited }, fileName) {
  const total = passed_count + answered_count + failed_count;
  return createElement(
    "div",
    fileName && createElement("div.mk-detail", fileName),
    createElement(failed_count ? "div" : "div.mk-passed", `${passed_count} of ${total} passed`),
    answered_count > 0 && createElement("div.mk-detail", `${answered_count} answered, for grading`),
    failed_count > 0 && createElement("div.mk-detail", `${failed_count} to do or to fix`),
    is_edited && createElement("div.mk-detail", "Edited since this check"),
  );
}

function renderSubmission(submission) {
  if (!submission) return "Not submitted";
  const time = formatTime(submission.time);
  return [
    submission.is_handed_in
      ? createElement("div.mk-passed", `Handed in ${time}`)
      : [
          `File made ${time}`,
          createElement("div.mk-unanswered", "Handed in only if you uploaded it"),
        ],
    submission.is_edited && createElement("div.mk-unanswered", "Edited since: submit again"),
  ];
}
