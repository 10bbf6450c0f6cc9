// The home page. It renders the result of build_home in workflows/home.py.

import {
  createButton,
  createElement,
  createFileButton,
  createNameList,
  formatTime,
} from "./elements.js";
import { renderHomework } from "./homework_row.js";

// With an empty sandbox attribute, a feedback page runs no script and has an opaque origin. This
// prefix also blocks its network requests, and keeps its fragment links inside the frame.
const FEEDBACK_PREFIX = `<!doctype html><base href="about:srcdoc">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'">`;

export class HomePage {
  /** `prefix` converts a path in the workspace to a path on the server. */
  constructor(client, prefix) {
    Object.assign(this, { client, prefix });
    this.node = createElement("div.mk-home", createElement("main", "Loading the course…"));
    this.node.tabIndex = -1;
  }

  /** Update the workspace and render it. Saving first keeps an update from missing an edit. */
  async refresh() {
    let content;
    try {
      await this.client.saveDocuments(this.prefix);
      const home = await this.client.runAction("home");
      await this.reloadFiles(home.replaced);
      const state = JSON.stringify(home);
      if (state === this.renderedState) return;
      this.renderedState = state;
      content = this.renderPage(home);
    } catch (error) {
      this.renderedState = null;
      const retry = createButton("Try again", () => this.refresh());
      content = createElement("div.mk-notice", createElement("p", error.message), retry);
    }
    this.node.replaceChildren(createElement("main", content));
  }

  reloadFiles(paths) {
    return this.client.reloadDocuments(paths.map((path) => this.prefix + path));
  }

  /** Run an action that replaces files, and show what `describe` returns for its result. */
  async changeFiles({ action, target, body, describe }) {
    try {
      await this.client.saveDocuments(this.prefix);
      const [title, children] = await this.client.runWithProgress("Updating…", async () => {
        const [title, children, replaced] = describe(
          await this.client.runAction(action, target, body),
        );
        await this.reloadFiles(replaced);
        await this.refresh();
        return [title, children];
      });
      await this.client.showDialog(title, children);
    } catch (error) {
      await this.client.showError("The update failed", error);
    }
  }

  importHandout(file) {
    const describe = ({ changes, changed_deadlines, backups, is_older, needs_restart }) => {
      const corrected = Object.keys(changes.outdated).filter(
        (path) => changes.outdated[path] === "corrected",
      );
      const lines = [
        createNameList("New", changes.added),
        createNameList("Updated", changes.updated),
        createNameList("Corrected, and waiting for you on the home page", corrected),
        createNameList("Changed deadlines", changed_deadlines),
        createNameList("Backups of replaced files", backups),
      ].filter(Boolean);
      const restart =
        "The course's software changed too. Save your work, close the course's text window, " +
        "and start the course again.";
      const children = [
        is_older && createElement("p", "This handout is older than yours, so it replaced nothing."),
        lines.length > 0 ? lines : createElement("p", "It has no new lecture or homework."),
        createElement("p", "Your work is unchanged."),
        needs_restart && createElement("p.mk-notice", restart),
      ];
      return [`Added ${file.name}`, children, changes.updated];
    };
    return this.changeFiles({ action: "import-handout", body: file, describe });
  }

  updateCopy(path) {
    const describe = ([backup, isMerged]) => {
      const outcome = isMerged
        ? "Your answers and your own cells are in the new version. Run it again to see its output."
        : "Your changes could not be carried over. Copy them from the backup.";
      const lines = [outcome, `Your previous version is saved as ${backup}.`];
      return [`Updated ${path}`, lines.map((line) => createElement("p", line)), [path]];
    };
    return this.changeFiles({ action: "update-copy", target: path, describe });
  }

  copyWork(directory) {
    const describe = ([names, backups]) => {
      const children = [
        createNameList("Copied", names),
        createNameList("Backups of replaced files", backups),
        createElement("p", `From now on, work here. ${directory} is unchanged.`),
      ];
      return ["Your work is here now", children, names];
    };
    return this.changeFiles({ action: "copy-work", target: directory, describe });
  }

  dismissWork(directory) {
    return this.client.runAction("dismiss-work", directory).finally(() => this.refresh());
  }

  /** Show the feedback page whose path `getPath` resolves to, in a new tab. */
  async showFeedback(homework, getPath) {
    const { app, modules } = this.client;
    try {
      const path = this.prefix + (await getPath());
      const options = { type: "file", format: "text", content: true };
      const { content } = await app.serviceManager.contents.get(path, options);
      const frame = createElement("iframe.mk-feedback");
      frame.setAttribute("sandbox", "");
      frame.title = `Feedback on ${homework}`;
      frame.srcdoc = FEEDBACK_PREFIX + content;
      const widget = new modules.MainAreaWidget({
        content: new modules.Widget({ node: createElement("div", frame) }),
      });
      Object.assign(widget.title, { label: frame.title, closable: true });
      app.shell.add(widget, "main");
    } catch (error) {
      await this.client.showError("The feedback was not opened", error);
    }
  }

  createLink(label, path) {
    const openFile = () => this.client.documentManager.openOrReveal(this.prefix + path);
    return createButton(label, openFile, "mk-link");
  }

  renderPage(home) {
    const addHandout = createFileButton("Add a handout (ZIP)", ".zip", (file) =>
      this.importHandout(file),
    );
    const headings = ["Homework", "Deadline", "Self-checks", "Last submitted", "Feedback"];
    const table = createElement(
      "table",
      createElement(
        "thead",
        createElement(
          "tr",
          headings.map((text) => createElement("th", text)),
        ),
      ),
      createElement(
        "tbody",
        home.homeworks.map((homework) => renderHomework(this, homework, home)),
      ),
    );
    const lectures = home.lectures.map(({ title, path }) =>
      createElement("li", this.createLink(title, path)),
    );
    return [
      createElement("header", createElement("h1", home.title), !home.is_instructor && addHandout),
      this.renderNotices(home),
      createElement("h2", "Homework"),
      home.homeworks.length > 0 ? table : createElement("p", "None has been released yet."),
      createElement(
        "p.mk-detail",
        "Open a homework and write your answers. Check and Submit are at the top of it.",
      ),
      createElement("h2", "Lectures"),
      createElement("ul.mk-lectures", lectures),
      createElement(
        "p.mk-detail",
        "Press Shift+Enter to run a cell. Change a number, and run it again.",
      ),
      createElement("p.mk-detail", `Your work is saved in ${home.directory}`),
    ];
  }

  renderNotices(home) {
    const createNotice = (text, ...controls) =>
      createElement("div.mk-notice", createElement("p", text), controls);
    const otherWork = home.other_work.map(({ directory, names, conflicts }) =>
      createNotice(
        [
          `You already have work in another directory, ${directory}: ${names.join(", ")}.`,
          conflicts.length > 0 &&
            ` It is newer than your ${conflicts.join(", ")} here, which will be backed up.`,
        ],
        createButton("Copy my work here", () => this.copyWork(directory)),
        " ",
        createButton("Ignore it", () => this.dismissWork(directory)),
      ),
    );
    const outdated = Object.entries(home.outdated).map(([path, difference]) => {
      const [text, label] =
        difference === "incomplete"
          ? ["lacks some of the cells that were released.", "Restore them and keep my answers"]
          : [
              "has been corrected. You are working in the earlier version.",
              path.endsWith(".ipynb") ? "Update and keep my answers" : "Replace mine",
            ];
      const button = createButton(label, () => this.updateCopy(path));
      return createNotice(`${path} ${text} Updating makes a backup first.`, button);
    });
    const update = home.last_update;
    const teaching = "This is the instructor's edition: assignments/ contains the solutions. ";
    return [
      home.errors.map((message) => createNotice(message)),
      otherWork,
      outdated,
      home.is_instructor &&
        createElement("p", teaching, this.createLink("How to teach from it", "welcome.md")),
      update &&
        createElement(
          "div.mk-detail.mk-update",
          createElement("p", `Latest update, ${formatTime(update.time)}`),
          createNameList("New", update.added),
          createNameList("Corrected", update.updated),
        ),
    ];
  }
}
