// The module federation container that JupyterLab's bootstrap.js expects of a prebuilt extension.
// An installer copies this file and browsers cache it, so it only loads the plugin, which the
// server extension serves from the Python package that is running.
(() => {
  let shareScope;

  async function importShared(name) {
    const [provider] = Object.values(shareScope[name]);
    return (await provider.get())();
  }

  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.missingkit = {
    init(scope) {
      shareScope = scope;
    },
    async get() {
      const { PageConfig } = await importShared("@jupyterlab/coreutils");
      const module = await import(`${PageConfig.getBaseUrl()}missingkit/static/plugin.js`);
      const plugin = await module.createPlugin(importShared);
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
