
// The panel that shows everything about one scope.

const kindNames = ["whole program", "region", "function", "loop", "function, with all that it calls",
                   "region, without the regions inside it"];

const cell = (shape, ...children) => html("td", {class: shape}, children);
const originOf = figure =>
    figure.origin ? figure.origin + (figure.note ? ": " + figure.note : "") : figure.note ?? "not measured";

function figureRow(label, figure, unit, remark) {
    return html("tr", {}, cell("l", label), cell("r", prefixed(figure.value, unit, figure.uncertainty)),
                cell("w", figure.value !== null && remark && remark + "; ", originOf(figure)));
}

function verdictOf(row) {
    const share = get(row, "share");
    if (explained.has(row))
        return explained.get(row).phrase;
    if (share !== null)
        return `is at ${percent(share)} of its ${shared(row, "bound")} ceiling`;
    return shared(row, "reason") ? "has no known limit, as " + shared(row, "reason") : null;
}

function timeSection(row) {
    const threads = get(row, "threads");
    const known = name => get(row, name) !== null;
    const time = [get(row, "timeShare") !== null && percent(get(row, "timeShare")) + " of the program",
                  threads && threads + (threads === 1 ? " thread" : " threads")];
    return [html("h3", {}, "Time"), html("table", {},
        figureRow("wall", figureOf(row, "seconds"), "s", time.filter(Boolean).join(", ")),
        ["system", "waiting"].map(name => valueOf(get(row, name)) > 0 && figureRow(name, figureOf(row, name), "s")),
        known("calls") && figureRow(get(row, "kind") === LOOP ? "entries" : "calls", figureOf(row, "calls"), ""),
        known("iterations") && figureRow("trips", figureOf(row, "iterations"), "",
                                         known("trips") && prefixed(get(row, "trips")) + " on each entry"))];
}

function mixRows(row) {
    const mix = get(row, "mix");
    const entries = [];
    for (let at = 0; at < mix.length; at += 4) {
        const [precision, kind, width, flops] = mix.slice(at, at + 4);
        const words = [data.precisions[precision], width > 0 ? width + "-bit" : width === 0 && "scalar", data.classes[kind]];
        entries.push({label: words.filter(Boolean).join(" "), flops});
    }
    return entries.sort((one, other) => other.flops - one.flops).map(({label, flops}) => {
        const share = flops / valueOf(get(row, "flops"));
        return html("tr", {}, cell("l", label), cell("r", prefixed(flops, "FLOP")), cell("r", percent(share), meter(share)));
    });
}

function arithmeticSection(row) {
    const lanes = get(row, "lanes");
    const share = get(row, "computeShare");
    return [html("h3", {}, "Instruction mix"), html("table", {},
        figureRow("FLOPs", figureOf(row, "flops"), "FLOP"),
        get(row, "gflops") > 0 && html("tr", {}, cell("l", "rate"), cell("r", prefixed(get(row, "gflops") * 1e9, "FLOP/s")),
                                       cell("w", share !== null && percent(share) + " of what this mix allows")),
        lanes !== null && lanes < 1 &&
            html("tr", {}, cell("l", "lanes"), cell("r", percent(lanes)), cell("w", "active; masks idle the rest"))),
        html("table", {}, mixRows(row))];
}

function trafficRow(row, name, level) {
    const bytes = figureOf(row, name);
    const share = get(row, name + "Share");
    const label = html("td", {style: `color:var(--${name})`}, html("b", {}, data.levels[level]));
    if (bytes.value === null)
        return html("tr", {}, label, cell("r", "n/a"), html("td", {class: "muted", colspan: 3}, originOf(bytes)));
    return html("tr", {}, label, cell("r", prefixed(bytes.value, "B", bytes.uncertainty)),
                cell("r", bytes.value ? number(intensityOf(row, level)) : "–"), cell("r", number(get(row, name + "Rate"))),
                cell("r", percent(share), meter(share, name)));
}

function trafficSection(row) {
    const origins = new Map();
    levelNames.forEach((name, level) => {
        const bytes = figureOf(row, name);
        if (bytes.origin)
            origins.set(originOf(bytes), [...origins.get(originOf(bytes)) ?? [], data.levels[level]]);
    });
    return [html("h3", {}, "Traffic"),
            html("table", {}, html("tr", {}, ["", "bytes", "FLOP/B", "GB/s", "of ceiling"].map(title => html("th", {class: "r"}, title))),
                 levelNames.map((name, level) => trafficRow(row, name, level))),
            html("p", {class: "muted"}, [...origins].map(([origin, levels]) => `${levels.join(", ")} ${origin}`).join("; "))];
}

function eventSection(row) {
    const events = get(row, "events");
    const rows = [];
    for (let at = 0; at < events.length; at += 4) {
        const [name, count, origin, note] = events.slice(at, at + 4);
        rows.push(figureRow(data.strings[name], {value: valueOf(count), uncertainty: count?.[1],
                                                 origin: data.strings[origin], note: data.strings[note]}, ""));
    }
    return rows.length > 0 && [html("h3", {}, "Events"), html("table", {}, rows)];
}

function adviceSection(row) {
    return (explained.get(row)?.advice ?? []).map(advice => html("p", {class: "advice"},
        html("b", {}, advice.title), advice.gain && ` (${advice.gain})`, "\n",
        html("span", {class: "muted"}, advice.evidence), "\n", advice.action));
}

function sourceSection(row) {
    const owner = ownerOf(row);
    const [file, line] = [shared(owner, "file"), get(owner, "line")];
    const {source, firstLine} = explained.get(owner) ?? {};
    const places = [file && file + (line ? ":" + line : ""),
                    shared(owner, "inlinedFrom") && "inlined from " + shared(owner, "inlinedFrom"),
                    shared(owner, "module") && "in " + shared(owner, "module")].filter(Boolean);
    return places.length > 0 && [
        html("h3", {}, "Source"), html("p", {class: "muted"}, places.join("\n")),
        source && html("pre", {tabindex: 0}, source.map((text, index) =>
            html("span", {class: firstLine + index === line && "here"}, `${String(firstLine + index).padStart(4)}  ${text}`)))];
}

function variantLinks(row, select) {
    const owner = ownerOf(row);
    const others = data.rows.flatMap((_, other) => other !== row && ownerOf(other) === owner ? [other] : []);
    const title = other => ({[INCLUSIVE]: "With callees", [SELF]: "Without inner regions", [REGION]: "With inner regions"})[get(other, "kind")];
    return others.map(other => html("p", {}, html("button", {onclick: () => select(other)},
        `${title(other) ?? "Without callees"}: ${prefixed(valueOf(get(other, "seconds")), "s")}`)));
}

function showDetail(row, select) {
    const panel = document.getElementById("detail");
    panel.replaceChildren();
    fill(panel, {}, [
        html("h2", {}, html("code", {}, nameOf(row))),
        html("p", {}, `This ${kindNames[get(row, "kind")]}${get(row, "kind") > LOOP ? "," : ""} `, verdictOf(row) ?? "was too brief to judge"),
        adviceSection(row), timeSection(row), variantLinks(row, select), arithmeticSection(row),
        trafficSection(row), eventSection(row), sourceSection(row)]);
}
