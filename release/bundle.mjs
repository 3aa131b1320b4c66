// Builds all that needs npm's packages: the VSIX, the prebuilt extension for JupyterLab, and the charts' and the web editor's scripts for the program.

import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { rspack } from "@rspack/core";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

/** The licences of the packages that some files are from, which ask to go with each copy. */
function notices(files) {
  const folders = new Set(files.flatMap((file) => file.replaceAll("\\", "/").match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const licences = (folder) => readdirSync(folder).filter((name) => /^licen[cs]e/i.test(name)).map((name) => readFileSync(`${folder}/${name}`, "utf8"));
  return [...folders].sort().map((folder) => `==> ${folder.split("node_modules/").at(-1)} <==\n\n${licences(folder).join("\n")}\n`).join("");
}

/** Returns the files that went in. */
async function bundle(options) {
  const { metafile } = await build({ bundle: true, minify: true, metafile: true, logLevel: "warning", ...options });
  return Object.keys(metafile.inputs);
}

async function vscode() {
  const [folder, outdir] = ["editors/vscode", "editors/vscode/dist"];
  rmSync(outdir, { recursive: true, force: true });
  const files = await Promise.all([
    bundle({ entryPoints: [`${folder}/src/extension.ts`], platform: "node", target: "node20", external: ["vscode"], outdir }),
    bundle({ entryPoints: ["plotly", "vega", "widget"].map((name) => `${folder}/renderers/${name}.ts`), format: "esm", outdir }),
  ]);
  cpSync("LICENSE", `${outdir}/LICENSE`);
  writeFileSync(`${outdir}/NOTICES`, notices(files.flat()));
  await createVSIX({ cwd: folder, packagePath: `${outdir}/nbkeel.vsix`, dependencies: false, allowMissingRepository: true, skipLicense: true });
}

/** JupyterLab's own builder would tie the extension to the release that it was built against, and needs that installed. */
async function jupyterlab() {
  const [folder, outdir] = ["editors/jupyterlab", "editors/jupyterlab/dist"];
  rmSync(outdir, { recursive: true, force: true });
  const manifest = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const ofHost = Object.entries(manifest.dependencies).map(([name, requiredVersion]) => [name, { import: false, singleton: true, requiredVersion }]);
  const stats = await promisify(rspack)({
    mode: "production",
    devtool: false,
    entry: {},
    output: { path: resolve(outdir, "static"), filename: "[name].[contenthash].js", publicPath: "auto", uniqueName: manifest.name },
    resolve: { extensions: [".ts", ".js"] },
    module: {
      rules: [
        { test: /\.ts$/, loader: "builtin:swc-loader", options: { jsc: { parser: { syntax: "typescript" }, target: "es2022" } } },
        { test: /\.css$/, type: "asset/source" },
      ],
    },
    plugins: [
      new rspack.container.ModuleFederationPluginV1({
        name: manifest.name,
        library: { type: "var", name: ["_JUPYTERLAB", manifest.name] },
        filename: "remoteEntry.[contenthash].js",
        exposes: { "./extension": resolve(folder, "src/index.ts") },
        shared: Object.fromEntries(ofHost),
      }),
    ],
  });
  if (stats.hasErrors()) throw new Error(stats.toString("errors-only"));
  const entry = readdirSync(`${outdir}/static`).find((name) => name.startsWith("remoteEntry."));
  manifest.jupyterlab._build = { load: `static/${entry}`, extension: "./extension" };
  writeFileSync(`${outdir}/package.json`, JSON.stringify(manifest, null, 2));
  writeFileSync(`${outdir}/NOTICES`, notices([...stats.compilation.fileDependencies].filter((file) => file.endsWith(".js") && existsSync(file))));
  for (const name of ["nbkeel_jupyterlab.py", "nbkeel.json"]) cpSync(`${folder}/${name}`, `${outdir}/server/${name}`);
}

/** Bundles libraries for the program to embed. A chart's goes inside a page's own script element, where a browser would alter line ends and stop at some markup. */
async function embedded(outdir, entryPoints, format) {
  const { metafile, outputFiles } = await build({ entryPoints, outdir, format, bundle: true, minify: true, metafile: true, write: false });
  for (const { path, text } of outputFiles) {
    if (format === "iife" && /<\/script|<!--|[\r\0]/i.test(text)) throw new Error(`${path} can't stand in a page`);
    writeFileSync(`${path}.gz`, gzipSync(text));
  }
  writeFileSync(`${outdir}/NOTICES`, notices(Object.keys(metafile.inputs)));
}

await Promise.all([
  vscode(),
  jupyterlab(),
  embedded("internal/output/chart/bundled", { plotly: "editors/charts/plotly.page.ts", vega: "editors/charts/vega.page.ts" }, "iife"),
  embedded("internal/surface/web/bundled", { codemirror: "editors/web/codemirror.ts" }, "esm"),
]);
