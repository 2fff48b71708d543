// `npm run lint` runs it from the repository's root, so that it covers the studio's page too.

import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["editors/vscode/out"]),
  js.configs.recommended,
  {
    files: ["editors/vscode/src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  { files: ["editors/vscode/**/*.mjs"], languageOptions: { globals: globals.node } },
  { files: ["src/editor/studio/page/**/*.js"], languageOptions: { globals: globals.browser } },
);
