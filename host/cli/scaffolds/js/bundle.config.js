// For the bundler that jco runs. The host supplies the WIT imports, and many npm packages have only a `main`.
export default {
  external: [/^(stagehost|wasi):/],
  resolve: { mainFields: ["module", "main"] },
};
