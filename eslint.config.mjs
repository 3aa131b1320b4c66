import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config({ ignores: ["**/dist/"] }, js.configs.recommended, {
  files: ["**/*.ts"],
  extends: [typescript.configs.strictTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
});
