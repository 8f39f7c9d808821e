"use strict";
// The zoomable dispatch. Only the visible steps are drawn, as means over days where they are many.
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("dispatch-data").textContent);
  const chart = byId("dispatch-chart");
  const HOUR = 3.6e6, DAY = 24 * HOUR, NO_DATA = 65535;
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;
  const step = data.step_hours * HOUR;
  const times = Array.from(new Uint32Array(bytes(data.seconds)), (s) => (data.first_second + s) * 1000);
  const count = times.length;
  times.push(times[count - 1] + step);
  const stamp = (time) => new Date(time).toISOString().slice(0, 19);
  const parse = (text) => Date.parse(text.replace(" ", "T") + (text.length === 13 ? ":00Z" : text.length > 10 ? "Z" : ""));
  // Plotly reads tags and TeX in a name.
  const plain = (text) => text.replace(/[&<>$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
  const weekFrom = (at) => [times[at], times[at] + Math.max(7 * DAY, 14 * step)];
  let run = data.runs[0];
  let view = weekFrom(data.weeks.hardest);

  function means(layer, starts, block, sign) {
    layer.values ??= new Uint16Array(bytes(layer.codes));
    return starts.map((start) => {
      const first = Math.min(start, count - 1);
      const codes = layer.values.subarray(first, first + block).filter((code) => code !== NO_DATA);
      const mean = codes.reduce((sum, code) => sum + code, 0) / codes.length;
      return codes.length ? sign * (layer.low + layer.scale * mean) : null;
    });
  }

  function showLegend() {
    const colours = new Map([data.load, ...run.feeding, ...run.drawing].map((each) => [each.label, each.colour]));
    byId("dispatch-legend").replaceChildren(...[...colours].map(([label, colour]) => {
      const item = document.createElement("li");
      item.textContent = label;
      item.style.setProperty("--colour", colour);
      return item;
    }));
  }

  function describe(days) {
    const day = (time) => {
      const date = new Date(time);
      const text = date.toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
      if (data.is_dated) return `${text} ${date.getUTCFullYear()}`;
      const [year] = data.years.findLast(([, at]) => times[at] <= time);
      return data.years.length > 1 ? `${text} of year ${year}` : text;
    };
    const detail = days === 1 ? ", daily means" : days ? `, ${days}-day means` : "";
    byId("dispatch-span").textContent = `${day(view[0])} to ${day(view[1] - 1)}${detail}`;
  }

  function draw() {
    const span = Math.min(Math.max(view[1] - view[0], 6 * step), times[count] - times[0]);
    const from = Math.min(Math.max(view[0], times[0]), times[count] - span);
    view = [from, from + span];
    const fits = (length) => length * DAY >= step && span / (length * DAY) <= chart.clientWidth / 2;
    const days = span > 32 * DAY ? [1, 7, 30].find(fits) ?? 91 : 0;
    const block = days ? Math.max(1, Math.round(days * DAY / step)) : 1;
    const starts = [];
    let at = times.findLastIndex((time) => time <= from);
    for (at -= at % block; at < count && times[at] < view[1]; at += block) starts.push(at);
    const x = [...starts, Math.min(at, count)].map((start) => stamp(times[start]));
    const trace = (layer, sign, last = starts.at(-1)) => ({
      x, y: means(layer, [...starts, last], block, sign), name: plain(layer.label), mode: "lines",
    });
    const area = (sign) => (layer) => ({
      ...trace(layer, sign), stackgroup: String(sign), fillcolor: layer.colour,
      line: { width: 0, shape: "hv", color: layer.colour }, hovertemplate: sign < 0 ? "%{y:,.3~r} kW taken" : "%{y:,.3~r} kW",
    });
    const level = (layer, index) => ({
      ...trace(layer, 1, at), yaxis: `y${index + 2}`, line: { width: 1.6, color: layer.colour },
      hovertemplate: "%{y:,.4~r} kWh stored",
    });
    const load = {
      ...trace(data.load, 1), line: { width: days ? 1 : 1.4, shape: "hv", color: data.load.colour },
      hovertemplate: "%{y:,.3~r} kW",
    };
    const traces = [...run.feeding.map(area(1)), ...run.drawing.map(area(-1)), load, ...run.levels.map(level)];
    describe(days);
    return Plotly.react(chart, traces, layout(span), { displayModeBar: false, responsive: true, doubleClick: false, showTips: false });
  }

  function layout(span) {
    const POWER = 300, LEVEL = 72, GAP = 34;
    const height = POWER + run.levels.length * (LEVEL + GAP);
    const axis = (title, top, size) => ({
      title: { text: title, font: { size: 12 }, standoff: 6 }, domain: [Math.max(0, 1 - (top + size) / height), 1 - top / height],
      fixedrange: true, ticklabelstandoff: 4, gridcolor: "#e1e5e9", zerolinecolor: "#b4bcc4", automargin: true, tickformat: ",~r",
    });
    const year = data.is_dated ? " %Y" : "";
    const result = {
      height: height + 44, margin: { l: 48, r: 8, t: 8, b: 36 }, showlegend: false, annotations: [],
      font: { family: getComputedStyle(chart).fontFamily, size: 12, color: "#5c6873" },
      hovermode: "x unified", hoverlabel: { namelength: -1, bordercolor: "#e1e5e9" },
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      xaxis: {
        type: "date", range: view.map(stamp), anchor: run.levels.length ? `y${run.levels.length + 1}` : "y",
        showgrid: false, ticks: "outside", tickcolor: "#b4bcc4", tickangle: 0, nticks: chart.clientWidth < 500 ? 5 : 13,
        tickformat: span < 5 * DAY ? "%H:%M\n%-d %b" : span < 300 * DAY ? "%-d %b" : `%b${year}`,
        hoverformat: `%-d %b${year}, %H:%M`, spikethickness: 1, spikedash: "solid",
      },
      yaxis: axis("Power (kW)", 0, POWER),
    };
    if (!data.is_dated && span > 800 * DAY) {
      const every = Math.ceil(span / (365 * DAY) / (result.xaxis.nticks - 1));
      const years = data.years.filter((_, index) => index % every === 0);
      result.xaxis.tickvals = years.map(([, at]) => stamp(times[at]));
      result.xaxis.ticktext = years.map(([year]) => `Year ${year}`);
    }
    run.levels.forEach((layer, index) => {
      const top = POWER + GAP + index * (LEVEL + GAP);
      result[`yaxis${index + 2}`] = { ...axis("kWh", top, LEVEL), nticks: 4, rangemode: "tozero" };
      result.annotations.push({
        text: `${plain(layer.label)}, stored`, showarrow: false, xref: "paper", yref: "paper",
        x: 0, y: 1 - top / height, xanchor: "left", yanchor: "bottom",
      });
    });
    return result;
  }

  const shift = (share) => view.map((time) => time + share * (view[1] - view[0]));
  const zoom = (share) => [shift(share)[0], shift(-share)[1]];
  const views = {
    hardest: () => weekFrom(data.weeks.hardest), easiest: () => weekFrom(data.weeks.easiest),
    all: () => [times[0], times[count]], earlier: () => shift(-1), later: () => shift(1),
    closer: () => zoom(0.25), wider: () => zoom(-0.5),
  };
  const show = (next) => { view = next; draw(); };
  document.querySelectorAll("[data-view]").forEach((button) => {
    button.addEventListener("click", () => show(views[button.dataset.view]()));
  });
  byId("dispatch-run").addEventListener("change", (event) => {
    run = data.runs[event.target.selectedIndex];
    showLegend();
    draw();
  });
  byId("download").addEventListener("click", (event) => {
    event.target.href = URL.createObjectURL(new Blob([byId("figures").textContent], { type: "application/json" }));
  });

  document.documentElement.classList.add("scripted");
  showLegend();
  draw().then(() => {
    chart.on("plotly_doubleclick", () => show(views.all()));
    chart.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) show(chart.layout.xaxis.range.map(parse));
    });
  });
})();
