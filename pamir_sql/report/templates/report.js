const axis = {
  automargin: true,
  fixedrange: true,
  gridcolor: "#e9edf2",
  nticks: 6,
  ticklabelstandoff: 4,
  title: { standoff: 8, font: { size: 11 } },
  zeroline: false,
};
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#566273" },
    margin: { l: 40, r: 14, t: 8, b: 40 },
    showlegend: false,
    hovermode: "closest",
    xaxis: axis,
    yaxis: axis,
  },
};

function draw(chart) {
  if (chart.data) return;
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  Plotly.newPlot(chart, data, { ...layout, template }, { displayModeBar: false, responsive: true });
}

// A large report has over a hundred charts, so each waits until it is near the screen.
const charts = document.querySelectorAll(".chart");
const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "1500px" },
);
charts.forEach((chart) => watcher.observe(chart));

addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  charts.forEach(draw);
});
