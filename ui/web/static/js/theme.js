// Runs before the first paint. The page follows the system's light or dark until the user picks the other.
{
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("footnote-theme") ?? "system";
  addEventListener("switch-theme", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const shown = root.dataset.theme === "system" ? system : root.dataset.theme;
    const wanted = shown === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === system ? "system" : wanted;
    localStorage.setItem("footnote-theme", root.dataset.theme);
  });
}
