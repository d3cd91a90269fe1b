import { readdirSync, readFileSync } from "node:fs";
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

const ASSETS = "streetbuild/reporting/assets";
const scripts = readdirSync(new URL(ASSETS, import.meta.url)).filter((name) => name.endsWith(".js"));

function declaredIn(name) {
  const source = readFileSync(new URL(`${ASSETS}/${name}`, import.meta.url), "utf8");
  return [...source.matchAll(/^(?:const|let|class|(?:async )?function) ([\w$]+)/gm)].map((match) => match[1]);
}

// The page joins its scripts into one, so each sees what the others declare.
function seeingTheOthers(name) {
  const others = scripts.filter((other) => other !== name).flatMap(declaredIn);
  return {
    files: [`${ASSETS}/${name}`],
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, ...Object.fromEntries(others.map((other) => [other, "readonly"])) },
    },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  };
}

export default defineConfig([
  globalIgnores([".venv", ".tools", "build"]),
  js.configs.recommended,
  { files: ["eslint.config.js"], languageOptions: { globals: globals.node } },
  ...scripts.map(seeingTheOthers),
]);
