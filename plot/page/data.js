// The page's data as objects, and numbers as text. Users' text only ever becomes text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const [PROGRAM, REGION, FUNCTION, LOOP, INCLUSIVE, SELF] = [0, 1, 2, 3, 4, 5];
const levelNames = data.levels.map(label => label.toLowerCase());

// The fields of a row, in the order in which data.c writes them.
const field = Object.fromEntries([
    "kind", "name", "parent", "module", "file", "line", "inlinedFrom", "threads",
    "seconds", "system", "waiting", "calls", "iterations", "flops", ...levelNames, "provenance",
    "bound", "reason", "level", "aboveRoof", "share", "timeShare", "gflops", "computeShare",
    "trips", "lanes", ...levelNames.flatMap(name => [name + "Intensity", name + "Rate", name + "Share"]),
    "mix", "events",
].map((name, index) => [name, index]));

const explained = new Map(data.explained.map(entry => [entry.row, entry]));

// Scopes are named by their row numbers, which keeps a run of 50,000 cheap.
const get = (row, name) => data.rows[row][field[name]];
const shared = (row, name) => data.strings[get(row, name)];
const valueOf = figure => Array.isArray(figure) ? figure[0] : figure;
const ownerOf = row => get(row, "kind") > LOOP ? get(row, "parent") : row;
const nameOf = row => get(ownerOf(row), "name");
const intensityOf = (row, level = get(row, "level")) =>
    level < levelNames.length ? get(row, levelNames[level] + "Intensity") : null;

function figureOf(row, name) {
    const figure = get(row, name);
    const provenance = data.provenances[get(row, "provenance")];
    const at = 2 * (field[name] - field.seconds);
    return {value: valueOf(figure), uncertainty: figure?.[1], origin: provenance[at], note: provenance[at + 1]};
}

function number(value) {
    if (value === null)
        return "n/a";
    if (value === 0)
        return "0";
    const rounded = Number(value.toPrecision(3));
    if (rounded < 1e-4 || rounded >= 1e7)
        return rounded.toExponential(2);
    return rounded >= 1000 ? String(rounded) : rounded.toPrecision(3);
}

function prefixed(value, unit = "", uncertainty = 0) {
    if (value === null)
        return "n/a";
    if (value === 0 && uncertainty)
        return "under " + prefixed(uncertainty, unit);
    const [least, most] = unit === "s" ? [-3, 0] : [0, 6];
    const step = value && Math.min(most, Math.max(least, Math.floor(Math.log10(value.toPrecision(3)) / 3)));
    const scale = 1000 ** step;
    const digits = step === 0 && unit !== "s" && Number.isInteger(value) ? String(value) : number(value / scale);
    const spread = uncertainty ? " ± " + Number((uncertainty / scale).toPrecision(2)) : "";
    return `${digits}${spread} ${["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"][step + 3]}${unit}`.trim();
}

function percent(share) {
    if (share === null)
        return "n/a";
    if (share > 0 && share < 0.00095)
        return "<0.1%";
    return (share * 100).toFixed(share > 0 && share < 0.0095 ? 1 : 0) + "%";
}

// Attributes whose names start with "on" are listeners. Children that are false are left out.
function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (name.startsWith("on"))
            node.addEventListener(name.slice(2), value);
        else if (value !== null && value !== false)
            node.setAttribute(name, value);
    }
    node.append(...children.flat(Infinity).filter(child => child || child === 0));
    return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS(document.getElementById("chart").namespaceURI, tag), attributes, children);

function meter(share, ink = "muted") {
    const width = 100 * Math.min(1, share);
    return share !== null && html("meter-bar", {}, html("i", {style: `width:${width}%;background:var(--${ink})`}));
}

function inkOfBound(row) {
    const bound = shared(row, "bound").toLowerCase();
    return get(row, "aboveRoof") ? "alert" : levelNames.includes(bound) ? bound : "text";
}
