// The histograms, and the time of each pass.

import { byId, element, shape } from "./dom.js";

const RGB = ["#e5484d", "#30a46c", "#3e7bfa"];

function short(number) {
  return number === null ? "none" : String(Number.isInteger(number) ? number : Number(number.toPrecision(3)));
}

function colourOf(channel, channels) {
  if (channels === 1) {
    return "currentColor";
  }
  return channels === 3 ? RGB[channel] : `hsl(${280 - (280 * channel) / (channels - 1)} 65% 52%)`;
}

/** Heights are square roots, so that a peak of padding or background does not flatten the rest. */
function plot({ name, counts }) {
  const tallest = Math.sqrt(Math.max(1, ...counts.flat()));
  const outline = (bins, channel) => {
    const steps = bins.map((count, bin) => `V${1 - Math.sqrt(count) / tallest}H${bin + 1}`);
    const colour = colourOf(channel, counts.length);
    const fill = counts.length > 3 ? "none" : colour;
    return shape("path", { d: `M0 1${steps.join("")}V1`, stroke: colour, fill });
  };
  const frame = { viewBox: `0 0 ${counts[0].length} 1`, preserveAspectRatio: "none" };
  return shape("svg", { ...frame, role: "img", "aria-label": `Histogram of ${name}` }, ...counts.map(outline));
}

function histogram(found) {
  const { name, about, measure, axis, min, max, mean, std, notFinite, isSampled } = found;
  const ends = element("div", { class: "axis" }, ...[short(axis[0]), measure, short(axis[1])].map(inSpan));
  const missing = notFinite > 0 ? `, ${short(100 * notFinite)}% not finite` : "";
  const numbers = `${short(min)} to ${short(max)}, mean ${short(mean)}, std ${short(std)}${missing}`;
  const title = `${about}\n${numbers}${isSampled ? "\nFrom an even sample of the values" : ""}`;
  const caption = element("figcaption", {}, element("b", {}, name), ` ${about}`.replace(` ${name}`, ""));
  const summary = element("p", {}, isSampled ? `≈ ${numbers}` : numbers);
  return element("figure", { title }, caption, plot(found), ends, summary);
}

function inSpan(text) {
  return element("span", {}, text);
}

export function showHistograms(histograms) {
  byId("histograms").replaceChildren(...histograms.map(histogram));
}

export function showPasses({ passes, samples }) {
  const total = passes.reduce((sum, pass) => sum + pass.seconds, 0);
  const milliseconds = (seconds) => `${short((1000 * seconds) / samples)} ms`;
  const line = ({ name, seconds }) => {
    const bar = element("div", { class: "bar" });
    bar.style.setProperty("--share", `${(100 * seconds) / total}%`);
    return element("li", { title: name }, inSpan(milliseconds(seconds)), bar, inSpan(name));
  };
  const sum = ` ${milliseconds(total)} of steps for a sample, on one thread`;
  const caption = element("p", {}, element("b", {}, "time"), sum);
  byId("passes").replaceChildren(caption, element("ol", {}, ...passes.map(line)));
}

export function showNoPasses(reason) {
  byId("passes").replaceChildren(element("p", {}, element("b", {}, "time"), " was not measured"), inSpan(reason));
}
