// The Check and Submit flows. Each takes the server path of a notebook.

import { createButton, createElement, createNameList, formatTime } from "./elements.js";

const HEADINGS = {
  unanswered: "Not answered yet",
  failed: "Not passed",
  answered: "Answered. Whether it is correct is decided in grading",
  passed: "Passed",
};
const CHECKING = "Running your notebook from a fresh kernel…";

/** Save the notebook, and the open helper files beside it. */
function saveHomework(client, path) {
  return client.saveDocuments(path.slice(0, path.lastIndexOf("/") + 1));
}

function countUnfinished(results) {
  return results.filter(({ state }) => state === "unanswered" || state === "failed").length;
}

function renderResults(results, states = Object.keys(HEADINGS)) {
  return states.map((state) => {
    const items = results
      .filter((result) => result.state === state)
      .map(({ title, hints }) =>
        createElement("li", title, state === "failed" && createElement("pre", hints.join("\n"))),
      );
    const heading = createElement(`h3.mk-${state}`, `${HEADINGS[state]} (${items.length})`);
    return items.length > 0 && createElement("section", heading, createElement("ul", items));
  });
}

export async function checkHomework(client, path) {
  try {
    await saveHomework(client, path);
    const results = await client.runWithProgress(CHECKING, () => client.runAction("check", path));
    const count = countUnfinished(results);
    const title = count ? `${count} of ${results.length} still to do or to fix` : "Ready to submit";
    const note = "Checking hands nothing in. Grading also tries inputs that you have not seen.";
    await client.showDialog(title, [createElement("p", note), renderResults(results)]);
  } catch (error) {
    await client.showError("The notebook was not checked", error);
  }
}

export async function submitHomework(client, path) {
  try {
    await saveHomework(client, path);
    if (!(await confirmSubmission(client, path))) return;
    const receipt = await client.runWithProgress("Submitting…", () =>
      client.runAction("submit", path),
    );
    await showReceipt(client, path, receipt);
  } catch (error) {
    await client.showError("Not handed in", error);
  }
}

/** Run the self-checks. If any fails or they cannot run, ask whether to submit anyway. */
async function confirmSubmission(client, path) {
  let problems;
  try {
    const results = await client.runWithProgress(CHECKING, () => client.runAction("check", path));
    if (countUnfinished(results) === 0) return true;
    problems = renderResults(results, ["unanswered", "failed"]);
  } catch (error) {
    problems = createElement("p.mk-failed", `The self-checks did not run. ${error.message}`);
  }
  const note =
    "Correct answers earn their points. You can submit again: the latest attempt counts.";
  const labels = ["Keep working", "Submit anyway"];
  return client.showDialog("Submit unfinished work?", [createElement("p", note), problems], labels);
}

function showReceipt(client, path, receipt) {
  const { homework, time, upload, note } = receipt;
  const files = [
    createNameList("Helper files included", receipt.included_files),
    createNameList("Left out, as the notebook does not name them", receipt.omitted_files),
  ];
  if (!upload) {
    const message = `${path} was handed in as ${homework} on ${formatTime(time)}.`;
    return client.showDialog("Handed in", [createElement("p", message), files]);
  }
  downloadFile(upload);
  return client.showDialog("Not handed in yet", [
    note && createElement("p", note),
    createElement(
      "p.mk-notice",
      "Upload this file to your course's site: ",
      createElement("b", upload.name),
    ),
    createElement("p", "Your browser has just downloaded it. Look in Downloads."),
    files,
    createElement(
      "p",
      createButton("Download again", () => downloadFile(upload)),
    ),
  ]);
}

function downloadFile({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  Object.assign(createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Grade with the hidden checks, which only an edition with solutions has. */
export async function gradeHomework(client, path) {
  const formatScore = ({ score, max_score }) => `${+score.toFixed(2)} of ${+max_score.toFixed(2)}`;
  try {
    await saveHomework(client, path);
    const result = await client.runWithProgress("Grading…", () => client.runAction("grade", path));
    const items = result.questions.map((question) => {
      const { title, hints, lecture } = question;
      const lines = lecture ? [...hints, `Revisit ${lecture}.`] : hints;
      const details = hints.length > 0 && createElement("pre", lines.join("\n"));
      return createElement("li", `${title}: ${formatScore(question)}`, details);
    });
    await client.showDialog(`${formatScore(result)} automatic points`, createElement("ul", items));
  } catch (error) {
    await client.showError("The notebook was not graded", error);
  }
}
