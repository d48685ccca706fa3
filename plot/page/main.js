
// Links the chart, the table and the panel through one selected scope.

let selected = data.lead;

function select(row, reveal = true) {
    selected = row;
    table.mark(row);
    chart.point(row, reveal);
    showDetail(row, select);
}

const chart = new Chart(select);
const table = new Table({
    pick: select,
    hover: row => chart.point(row ?? selected, false),
    list: rows => chart.showListed(rows),
});

document.getElementById("controls").append(chart.controls());
select(selected, false);
