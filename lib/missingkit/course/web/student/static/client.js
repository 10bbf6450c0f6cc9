// Access to the server extension, and to JupyterLab's documents and dialogs.

import { createElement } from "./elements.js";

export class Client {
  /** `modules` has the JupyterLab classes that the plugin imported. */
  constructor(app, documentManager, modules) {
    Object.assign(this, { app, documentManager, modules });
  }

  /** Run an action of actions.py, and return its result. Throw an Error with its message. */
  async runAction(name, target = "", body = "") {
    const { ServerConnection } = this.modules;
    const settings = this.app.serviceManager.serverSettings;
    const url = `${settings.baseUrl}missingkit/api/${name}?${new URLSearchParams({ target })}`;
    let response;
    try {
      response = await ServerConnection.makeRequest(url, { method: "POST", body }, settings);
    } catch {
      throw new Error("The course is not running. Keep this tab open, and start the course again.");
    }
    if (!response.ok) throw await ServerConnection.ResponseError.create(response);
    return response.json();
  }

  listContexts() {
    const widgets = [...this.app.shell.widgets("main")];
    const contexts = widgets.map((widget) => this.documentManager.contextForWidget(widget));
    return [...new Set(contexts)].filter((context) => context?.isReady);
  }

  /** Save each open document with unsaved changes whose path starts with `prefix`. */
  async saveDocuments(prefix) {
    for (const context of this.listContexts()) {
      if (context.model.dirty && context.path.startsWith(prefix)) await context.save();
    }
  }

  /** Reload the open documents at `paths`, except any that was edited since it was saved. */
  async reloadDocuments(paths) {
    for (const context of this.listContexts()) {
      if (paths.includes(context.path) && !context.model.dirty) await context.revert();
    }
  }

  /** Show a dialog. Return true if the user chose the last of `labels`. */
  async showDialog(title, children, labels = ["OK"]) {
    const { Dialog, Widget, showDialog } = this.modules;
    const body = new Widget({ node: createElement("div.mk-dialog", children) });
    const buttons = labels.map((label, index) =>
      index === labels.length - 1 ? Dialog.okButton({ label }) : Dialog.cancelButton({ label }),
    );
    return (await showDialog({ title, body, buttons })).button.accept;
  }

  /** Return the result of `run`, and meanwhile show a modal dialog with `message`. */
  async runWithProgress(message, run) {
    const { Dialog, Widget } = this.modules;
    const body = new Widget({ node: createElement("div.mk-dialog", createElement("progress")) });
    const dialog = new Dialog({ title: message, body, buttons: [], hasClose: false });
    const closed = dialog.launch().catch(() => {});
    try {
      return await run();
    } finally {
      dialog.dispose();
      await closed;
    }
  }

  showError(title, error) {
    return this.showDialog(title, createElement("p.mk-failed", error.message));
  }
}
