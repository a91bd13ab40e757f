// Colours are variables, so that static/source.css can swap them for the dark scheme.
const colour = (name) => `rgb(var(--${name}) / <alpha-value>)`;
const names = ["canvas", "surface", "sunken", "line", "faint", "soft", "ink", "accent", "on-accent", "good", "warn", "amber", "bad"];

/** @type {import("tailwindcss").Config} */
module.exports = {
  content: ["./views/*.templ"],
  corePlugins: { container: false, ringWidth: false, ringColor: false, textOpacity: false, backgroundOpacity: false, borderOpacity: false },
  theme: {
    colors: { transparent: "transparent", current: "currentColor", ...Object.fromEntries(names.map((name) => [name, colour(name)])) },
    fontFamily: {
      sans: ["Inter", "system-ui", "-apple-system", "Segoe UI", "Roboto", "sans-serif"],
      mono: ["ui-monospace", "SFMono-Regular", "Menlo", "Consolas", "Liberation Mono", "monospace"],
    },
    fontSize: {
      xs: ["0.75rem", "1.125rem"],
      sm: ["0.875rem", "1.375rem"],
      base: ["1rem", "1.5rem"],
      lg: ["1.25rem", { lineHeight: "1.75rem", letterSpacing: "-0.012em" }],
      xl: ["1.5rem", { lineHeight: "2rem", letterSpacing: "-0.02em" }],
    },
    extend: { borderColor: { DEFAULT: "rgb(var(--line))" } },
  },
};
