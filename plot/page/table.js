
// The table of scopes. It sorts and filters them all, and renders only the first few pages.

const PAGE_ROWS = 100;

const columns = [
    {title: "name", shape: "n", key: nameOf, ascending: true},
    {title: "time", key: row => valueOf(get(row, "seconds")), text: value => prefixed(value, "s")},
    {title: "share", key: row => get(row, "timeShare"), text: value => [percent(value), meter(value)]},
    {title: "threads", key: row => get(row, "threads") || null, text: value => value ?? "n/a", wanted: row => get(row, "threads") > 1},
    {title: "trips", key: row => get(row, "trips"), text: value => value === null ? "" : prefixed(Math.round(value)),
     wanted: row => get(row, "trips") !== null},
    {title: "FLOPs", key: row => valueOf(get(row, "flops")), text: value => prefixed(value)},
    {title: "GFLOP/s", key: row => get(row, "gflops"), text: number},
    {title: "FLOP/B", key: row => intensityOf(row),
     text: (value, row) => [number(value), value !== null && html("small", {class: "muted"}, " " + data.levels[get(row, "level")])]},
    {title: "bound", shape: "l", key: row => shared(row, "bound"), text: value => value, ascending: true},
    {title: "of ceiling", key: row => get(row, "share"),
     text: (value, row) => value !== null && [html("span", {class: get(row, "aboveRoof") === 1 && "flagged"}, percent(value)), meter(value, inkOfBound(row))]},
];

class Table {
    // `on` has the callbacks pick(row), hover(row or null) and list(rows).
    constructor(on) {
        const ofKind = kind => data.rows.flatMap((_, row) => get(row, "kind") === kind ? [row] : []);
        this.on = on;
        this.views = [{title: "Hot", rows: data.shown}, {title: "Regions", rows: ofKind(REGION)},
                      {title: "Functions", rows: ofKind(FUNCTION)}, {title: "Loops", rows: ofKind(LOOP), nested: true},
                      {title: "With callees", rows: ofKind(INCLUSIVE)}].filter((view, index) => index === 0 || view.rows.length);
        this.view = this.views[0];
        this.column = columns[1];
        this.ascending = false;
        this.filter = "";
        this.plotted = false;
        this.body = html("div", {id: "rows"});
        this.tabs = this.views.map(view => html("button", {onclick: () => this.change({view})},
                                                view.title, view !== this.views[0] && ` ${view.rows.length}`));
        document.getElementById("scopes").replaceChildren(
            html("div", {class: "bar"}, html("span", {}, this.tabs),
                 html("label", {}, html("input", {type: "checkbox", name: "listed", onchange: event => this.change({plotted: event.target.checked})}), "Plot these"),
                 html("input", {type: "search", placeholder: "Filter by name", "aria-label": "Filter by name",
                                oninput: event => this.change({filter: event.target.value.toLowerCase()})})),
            this.body);
        this.change({});
    }

    change(state) {
        Object.assign(this, state, {limit: PAGE_ROWS});
        this.arrange();
        this.render();
        this.body.scrollTop = 0;
    }

    // Unknown figures sort last in both directions. Loops are sorted within the loop that holds them.
    arrange() {
        const sign = this.ascending ? 1 : -1;
        // A filter on the few hot scopes would find little, so it searches them all.
        const pool = this.filter && this.view === this.views[0]
            ? data.rows.flatMap((_, row) => ownerOf(row) === row ? [row] : []) : this.view.rows;
        const keyed = pool.filter(row => !this.filter || nameOf(row).toLowerCase().includes(this.filter))
            .map(row => ({row, key: this.column.key(row), depth: 0}));
        keyed.sort((one, other) => (one.key === null) - (other.key === null) ||
                                   sign * ((one.key > other.key) - (one.key < other.key)));
        this.order = this.view.nested && !this.filter ? this.nest(keyed) : keyed;
    }

    nest(sorted) {
        const inside = new Map();
        for (const entry of sorted.reverse()) {
            const parent = get(entry.row, "parent");
            if (!inside.has(parent))
                inside.set(parent, []);
            inside.get(parent).push(entry);
        }
        const order = [];
        for (const pending = inside.get(-1) ?? []; pending.length;) {
            const entry = pending.pop();
            order.push(entry);
            for (const inner of inside.get(entry.row) ?? [])
                pending.push({...inner, depth: entry.depth + 1});
        }
        return order;
    }

    header(column) {
        const sorted = column === this.column;
        const sort = () => {
            this.change({column, ascending: sorted ? !this.ascending : Boolean(column.ascending)});
            this.body.querySelector("th[aria-sort] button").focus();
        };
        return html("th", {class: column.shape ?? "r", "aria-sort": sorted && (this.ascending ? "ascending" : "descending")},
                    html("button", {onclick: sort}, column.title));
    }

    line({row, depth}, shown) {
        const name = html("td", {class: "n", title: nameOf(row), style: `padding-left:${8 + 14 * Math.min(depth, 8)}px`},
                          depth > 0 && "↳ ", nameOf(row));
        return html("tr", {"data-row": row, onclick: () => this.on.pick(row), onpointerenter: () => this.on.hover(row)},
                    name, shown.slice(1).map(column => cell(column.shape ?? "r", column.text(column.key(row), row))));
    }

    step(event) {
        const line = event.target.closest("tr");
        const next = {ArrowDown: line.nextSibling, ArrowUp: line.previousSibling, Home: line.parentNode.firstChild,
                      End: line.parentNode.lastChild, Enter: line, " ": line}[event.key];
        if (next) {
            event.preventDefault();
            this.on.pick(Number(next.dataset.row));
            next.focus();
        }
    }

    render() {
        const page = this.order.slice(0, this.limit);
        const shown = columns.filter(column => !column.wanted || column === this.column || page.some(({row}) => column.wanted(row)));
        const more = () => {
            const first = this.limit;
            this.limit += 2 * PAGE_ROWS;
            this.render();
            this.body.querySelector("tbody").children[first].focus();
        };
        this.tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", this.views[index] === this.view));
        this.body.replaceChildren(html("table", {role: "grid", "aria-label": "Scopes"},
            html("thead", {}, html("tr", {}, shown.map(column => this.header(column)))),
            html("tbody", {onkeydown: event => this.step(event), onpointerleave: () => this.on.hover(null)},
                 page.map(entry => this.line(entry, shown)))));
        if (page.length < this.order.length)
            this.body.append(html("button", {onclick: more}, `Show more: ${this.order.length - page.length} left`));
        this.mark(this.selected);
        this.on.list(this.plotted ? page.map(({row}) => row) : []);
    }

    // The selected line, or else the first, is the one that the Tab key reaches.
    mark(row) {
        const lines = [...this.body.querySelectorAll("tbody tr")];
        const selected = lines.find(line => Number(line.dataset.row) === row);
        this.selected = row;
        for (const line of lines) {
            line.setAttribute("aria-selected", line === selected);
            line.tabIndex = line === (selected ?? lines[0]) ? 0 : -1;
        }
    }
}
