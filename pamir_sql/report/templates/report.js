// Colours of text and grid lines come from the style sheet, which knows whether the page is dark.
const axis = {
  automargin: true,
  fixedrange: true,
  nticks: 6,
  ticklabelstandoff: 4,
  title: { standoff: 8, font: { size: 11 } },
  zeroline: false,
};
const template = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11 },
    margin: { l: 36, r: 14, t: 8, b: 36 },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    showlegend: false,
    hovermode: "closest",
    xaxis: axis,
    yaxis: axis,
  },
};

function draw(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  const size = { width: chart.clientWidth, height: chart.clientHeight };
  Plotly.react(chart, data, { ...layout, ...size, template }, { displayModeBar: false });
}

// A large report has over a hundred charts, so each waits until it is near the screen.
const charts = document.querySelectorAll(".chart");
const whenResized = new ResizeObserver((entries) =>
  entries.filter((entry) => entry.contentRect.width).forEach((entry) => draw(entry.target)),
);
const whenNear = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => whenResized.observe(entry.target)),
  { rootMargin: "1500px" },
);
charts.forEach((chart) => whenNear.observe(chart));

// No script runs once the paper is laid out, so the charts take their size on paper before that.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach((details) => (details.open = true));
  document.body.classList.add("printing");
  charts.forEach(draw);
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  charts.forEach(draw);
  folded.forEach((details) => (details.open = false));
});
