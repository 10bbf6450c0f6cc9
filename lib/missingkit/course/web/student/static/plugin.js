// The JupyterLab plugin. It adds the Course home tab, and the buttons of each homework notebook.

import { Client } from "./client.js";
import { createElement } from "./elements.js";
import { HomePage } from "./home.js";
import { checkHomework, submitHomework } from "./homework.js";

const PACKAGES = [
  "@jupyterlab/apputils",
  "@jupyterlab/docmanager",
  "@jupyterlab/notebook",
  "@jupyterlab/services",
  "@lumino/widgets",
];
const INSTRUCTOR_PATH = /(^|\/)(submitted|autograded)\/[^/]+\/[^/]+\/[^/]+$/;

/** `importShared` resolves to JupyterLab's own instance of a package. */
export async function createPlugin(importShared) {
  const [apputils, docmanager, notebook, services, widgets] = await Promise.all(
    PACKAGES.map(importShared),
  );
  const { Dialog, MainAreaWidget, ToolbarButton, showDialog } = apputils;
  const modules = { Dialog, MainAreaWidget, ToolbarButton, showDialog };
  Object.assign(modules, { ServerConnection: services.ServerConnection, Widget: widgets.Widget });
  return {
    id: "missingkit:student",
    autoStart: true,
    requires: [docmanager.IDocumentManager, notebook.INotebookTracker],
    activate(app, documentManager, notebooks) {
      const href = new URL("style.css", import.meta.url);
      document.head.append(Object.assign(createElement("link"), { rel: "stylesheet", href }));
      const client = new Client(app, documentManager, modules);
      notebooks.widgetAdded.connect((_, panel) => addButtons(client, panel));
      // Jupyter Notebook loads the same plugins, but has no tabs.
      if (app.name === "JupyterLab") addHomeTab(client, location.pathname.includes("/tree/"));
    },
  };
}

/** Add the buttons to `panel` if it has a released answer cell. A source cell has no checksum. */
async function addButtons(client, panel) {
  await panel.context.ready;
  const isHomework = [...panel.model.cells].some((cell) => {
    const metadata = cell.getMetadata("nbgrader");
    return metadata?.solution && metadata.checksum;
  });
  if (!isHomework || INSTRUCTOR_PATH.test(panel.context.path)) return;
  const flows = [
    ["Check", "Save, and run every self-check from a fresh kernel", checkHomework],
    ["Submit", "Save, check, and submit this notebook", submitHomework],
  ];
  for (const [index, [label, tooltip, flow]] of flows.entries()) {
    const onClick = () => flow(client, panel.context.path);
    const button = new client.modules.ToolbarButton({ label, tooltip, onClick });
    button.addClass("mk-toolbar-button");
    // At the start, where a narrow window does not move it to the overflow menu.
    panel.toolbar.insertItem(index, `missingkit-${label}`, button);
  }
}

async function addHomeTab(client, isDocumentRequested) {
  const { app, modules } = client;
  // If the request fails, the home page shows the cause.
  const { prefix } = await client.runAction("locate").catch(() => ({ prefix: "" }));
  if (prefix === null) return;
  await app.restored;
  const page = new HomePage(client, prefix);
  const widget = new modules.Widget({ node: page.node });
  widget.id = "missingkit-home";
  widget.title.label = "Course home";
  widget.onAfterShow = () => page.refresh();
  widget.onActivateRequest = () => page.node.focus();
  widget.onCloseRequest = () => {}; // Close All Tabs leaves it open
  app.shell.add(widget, "main", { activate: !isDocumentRequested });
  widget.title.closable = false;
  page.refresh();
}
