
// The chart's controls. Both axes zoom by one factor, so the layout's angles and labels stay valid:
// lines stretch, while markers and labels keep their size and move with the point they are pinned to.

class Chart {
    constructor(onPick) {
        this.node = document.getElementById("chart");
        this.content = document.getElementById("content");
        const area = document.getElementById("plot");
        const [x, y, width, height] = ["x", "y", "width", "height"].map(name => Number(area.getAttribute(name)));
        const limits = this.node.dataset.axes.split(" ").map(Math.log10);
        this.axes = [{start: x, length: width, low: limits[0], high: limits[1]},
                     {start: y + height, length: -height, low: limits[2], high: limits[3]}];
        this.scale = 1;
        this.shift = [0, 0];
        this.hiddenLayers = new Set();
        this.ticks = svg("g");
        this.content.before(this.ticks);
        this.listed = svg("g", {id: "listed"});
        this.highlight = svg("g", {id: "highlight"});
        this.content.append(this.listed, this.highlight);
        for (const part of this.node.querySelectorAll("[data-subject]"))
            part.dataset.row = data.subjects[part.dataset.subject];
        this.tip = html("div", {id: "tip", hidden: ""});
        this.node.after(this.tip);
        this.listen(onPick);
    }

    // The place of a value on the page, before any zoom.
    place(index, value) {
        const axis = this.axes[index];
        return axis.start + axis.length * (Math.log10(value) - axis.low) / (axis.high - axis.low);
    }

    zoomed(index, place) {
        return place * this.scale + this.shift[index];
    }

    centre() {
        return this.axes.map(axis => axis.start + axis.length / 2);
    }

    isInView(index, place) {
        const share = (this.zoomed(index, place) - this.axes[index].start) / this.axes[index].length;
        return share >= 0 && share <= 1;
    }

    zoom(factor, around = this.centre()) {
        const scale = Math.min(64, Math.max(1 / 8, this.scale * factor));
        this.shift = this.shift.map((shift, index) => around[index] - (around[index] - shift) * scale / this.scale);
        this.scale = scale;
        this.update();
    }

    pan(by) {
        this.shift = this.shift.map((shift, index) => shift + by[index]);
        this.update();
    }

    reset() {
        this.scale = 1;
        this.shift = [0, 0];
        this.update();
    }

    update() {
        const moved = this.scale !== 1 || this.shift.some(Boolean);
        const show = (part, shown) => shown ? part.removeAttribute("display") : part.setAttribute("display", "none");
        for (const part of this.node.querySelectorAll(".data"))
            part.setAttribute("transform", `translate(${this.shift}) scale(${this.scale})`);
        for (const part of this.node.querySelectorAll(".pinned")) {
            const pin = part.dataset.pin.split(" ").map(Number);
            part.setAttribute("transform", `translate(${pin.map((place, index) => this.zoomed(index, place) - place)})`);
        }
        for (const part of this.content.querySelectorAll(".data, .pinned")) {
            // Zooming out would push the labels into each other.
            const crowded = this.scale < 0.99 && part.matches(".pinned:not(.marker)");
            show(part, !crowded && !this.hiddenLayers.has(part.dataset.layer));
        }
        for (const part of this.node.querySelectorAll(".scale"))
            show(part, !moved);
        this.ticks.replaceChildren(...moved ? [0, 1].flatMap(index => this.drawTicks(index)) : []);
        this.node.classList.toggle("zoomed", moved);
    }

    // Labels as many round values as have room, the roundest first.
    drawTicks(index) {
        const [axis, other] = [this.axes[index], this.axes[1 - index]];
        const [low, high] = [0, axis.length].map(offset =>
            axis.low + (axis.high - axis.low) * ((axis.start + offset - this.shift[index]) / this.scale - axis.start) / axis.length);
        const taken = [];
        const parts = [];
        for (const digit of [1, 2, 5, 3, 7, 1.5, 4, 6, 8, 9, 1.2, 2.5]) {
            for (let exponent = Math.floor(low); exponent <= high; exponent++) {
                const value = Number(`${digit}e${exponent}`);
                const at = this.zoomed(index, this.place(index, value));
                if (!this.isInView(index, this.place(index, value)) || taken.some(place => Math.abs(place - at) < (index ? 36 : 60)))
                    continue;
                taken.push(at);
                const label = index ? {x: other.start - 8, y: at + 4, "text-anchor": "end"}
                                    : {x: at, y: other.start + 18, "text-anchor": "middle"};
                parts.push(svg("path", {d: index ? `M${other.start} ${at}h${other.length}` : `M${at} ${other.start}v${other.length}`,
                                        stroke: "var(--grid)", "stroke-width": 0.8}),
                           svg("text", {...label, fill: "var(--muted)", "font-size": 11},
                               Math.abs(exponent) > 3 ? value.toExponential() : String(value)));
            }
        }
        return parts;
    }

    pointOf(row, level) {
        const values = [intensityOf(row, level), get(row, "gflops")];
        return values.every(value => value > 0) ? values.map((value, index) => this.place(index, value)) : null;
    }

    marker(row, level, radius, paint) {
        const point = this.pointOf(row, level);
        return point && svg("g", {class: "pinned marker", "data-pin": point.join(" "), "data-row": row, "data-layer": levelNames[level]},
            svg("use", {href: "#shape-" + levelNames[level], transform: `translate(${point}) scale(${radius})`,
                        "stroke-width": 1.4 / radius, ...paint}));
    }

    radiusOf(row) {
        const share = get(row, "timeShare");
        return share === null ? 5 : Math.min(12, Math.max(2.6, this.node.dataset.fullRadius * Math.sqrt(share)));
    }

    // Adds a point for each of these rows that the chart lacks.
    showListed(rows) {
        this.listed.replaceChildren();
        fill(this.listed, {}, rows.filter(row => !data.subjects.includes(row)).map(row =>
            this.marker(row, get(row, "level"), this.radiusOf(row), {fill: `var(--${levelNames[get(row, "level")]})`, "fill-opacity": 0.55})));
        this.update();
    }

    // Rings a scope's points, and brings its main one into view if asked.
    point(row, reveal) {
        const main = this.pointOf(row, get(row, "level"));
        const drawn = [...this.content.querySelectorAll(`.marker[data-subject][data-row="${row}"]`)];
        this.highlight.replaceChildren();
        fill(this.highlight, {}, levelNames.map((name, level) => {
            const onChart = drawn.some(part => part.dataset.layer === name);
            return [!onChart && this.marker(row, level, this.radiusOf(row), {fill: `var(--${name})`, "fill-opacity": 0.55}),
                    level === get(row, "level") && this.marker(row, level, this.radiusOf(row) + 3.5, {stroke: "var(--text)"})];
        }));
        if (reveal && main && !main.every((place, index) => this.isInView(index, place))) {
            this.reset();
            while (this.scale > 1 / 8 && !main.every((place, index) => this.isInView(index, place)))
                this.zoom(0.8);
        }
        this.update();
    }

    showTip(event) {
        const part = event.target.closest("[data-row]");
        this.tip.hidden = !part;
        if (!part)
            return;
        const row = Number(part.dataset.row);
        const layer = levelNames.indexOf(part.dataset.layer);
        const level = layer < 0 ? get(row, "level") : layer;
        const frame = this.node.parentNode.getBoundingClientRect();
        this.tip.replaceChildren(
            html("code", {}, nameOf(row).length > 200 ? nameOf(row).slice(0, 200) + "…" : nameOf(row)),
            html("div", {}, `${number(get(row, "gflops"))} GFLOP/s, ${number(intensityOf(row, level))} FLOP/B at ${data.levels[level]}`),
            html("div", {class: "muted"}, `${prefixed(valueOf(get(row, "seconds")), "s")}, ${percent(get(row, "timeShare"))} of the time`),
            html("div", {class: "muted"}, verdictOf(row)));
        this.tip.style.left = Math.max(0, Math.min(event.clientX - frame.left + 14, frame.width - 340)) + "px";
        this.tip.style.top = event.clientY - frame.top + 14 + "px";
    }

    listen(onPick) {
        const placeOf = event => {
            const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.node.getScreenCTM().inverse());
            return [point.x, point.y];
        };
        const keys = {"+": () => this.zoom(1.5), "=": () => this.zoom(1.5), "-": () => this.zoom(1 / 1.5), "0": () => this.reset(),
                      ArrowLeft: () => this.pan([40, 0]), ArrowRight: () => this.pan([-40, 0]),
                      ArrowUp: () => this.pan([0, 40]), ArrowDown: () => this.pan([0, -40])};
        let grip = null;
        fill(this.node, {
            tabindex: 0, role: "img",
            "aria-label": "Roofline chart. Plus and minus zoom, the arrow keys move, and 0 resets. The table below has its figures.",
            onpointerdown: event => { grip = placeOf(event); },
            onpointermove: event => {
                const at = placeOf(event);
                if (grip && event.buttons && this.scale !== 1)
                    this.pan(at.map((place, index) => place - grip[index]));
                else
                    this.showTip(event);
                grip = event.buttons ? grip && at : null;
            },
            onpointerleave: () => { this.tip.hidden = true; },
            onclick: event => {
                const part = event.target.closest("[data-row]");
                if (part)
                    onPick(Number(part.dataset.row));
            },
            ondblclick: event => this.zoom(2, placeOf(event)),
            // A plain wheel scrolls the page, until the chart has the focus.
            onwheel: event => {
                if (event.ctrlKey || document.activeElement === this.node) {
                    event.preventDefault();
                    this.zoom(1.25 ** -Math.sign(event.deltaY), placeOf(event));
                }
            },
            onkeydown: event => {
                if (keys[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
                    event.preventDefault();
                    keys[event.key]();
                }
            },
        }, []);
    }

    // The chart as it stands, as a file of its own.
    toSvg() {
        const copy = this.node.cloneNode(true);
        const {width, height} = this.node.viewBox.baseVal;
        const inks = getComputedStyle(this.node);
        for (const part of copy.querySelectorAll("#highlight, [display=none]"))
            part.remove();
        for (const part of copy.querySelectorAll("*")) {
            for (const name of ["fill", "stroke"].filter(name => part.getAttribute(name)?.startsWith("var")))
                part.setAttribute(name, inks.getPropertyValue(part.getAttribute(name).slice(4, -1)));
            if (part.matches(".data > [stroke-width]"))
                part.setAttribute("stroke-width", part.getAttribute("stroke-width") / this.scale);
        }
        return new Blob([new XMLSerializer().serializeToString(fill(copy, {width, height}, []))], {type: "image/svg+xml"});
    }

    async toPng() {
        const image = html("img", {src: URL.createObjectURL(this.toSvg())});
        await image.decode();
        const canvas = html("canvas", {width: 2 * image.width, height: 2 * image.height});
        canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
        return new Promise(resolve => canvas.toBlob(resolve));
    }

    controls() {
        const layers = [...levelNames.map((name, level) => [name, data.levels[level]]),
                        ["ceilings", "Lower ceilings"], ["headroom", "Own ceilings"]];
        const toggle = ([layer, label]) => this.content.querySelector(`[data-layer=${layer}]`) &&
            html("label", {}, html("input", {type: "checkbox", checked: "", name: layer, onchange: event => {
                this.hiddenLayers[event.target.checked ? "delete" : "add"](layer);
                this.update();
            }}), label);
        const button = (text, title, onclick) => html("button", {title, "aria-label": title, onclick}, text);
        const save = (blob, download) => html("a", {href: URL.createObjectURL(blob), download}).click();
        return html("div", {class: "bar"}, layers.map(toggle), html("span", {},
            button("+", "Zoom in", () => this.zoom(1.5)), button("−", "Zoom out", () => this.zoom(1 / 1.5)),
            button("Reset", "Reset the zoom", () => this.reset()),
            button("↓ SVG", "Download the chart as SVG", () => save(this.toSvg(), "roofline.svg")),
            button("↓ PNG", "Download the chart as PNG", async () => save(await this.toPng(), "roofline.png"))));
    }
}
