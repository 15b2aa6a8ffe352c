"use strict";

// Runs before the first paint, so a dark page never flashes white.
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => {
  document.documentElement.dataset.bsTheme = darkScheme.matches ? "dark" : "light";
};
darkScheme.addEventListener("change", followScheme);
followScheme();

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function localiseTimes() {
  for (const time of document.querySelectorAll("time[data-part]")) {
    time.title = time.textContent;
    time.textContent = (time.dataset.part ? TIME : DATE_AND_TIME).format(new Date(time.dateTime));
    delete time.dataset.part;
  }
  for (const input of document.querySelectorAll("input[data-moment]")) {
    const moment = new Date(input.dataset.moment);
    if (input.dataset.moment) input.valueAsNumber = moment - moment.getTimezoneOffset() * 60000;
    delete input.dataset.moment;
  }
}

// Times are typed in the reader's zone too, so they travel with it.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  for (const input of detail.elt.closest("form")?.querySelectorAll("[type=datetime-local]") ?? []) {
    if (input.value) detail.parameters[input.name] = new Date(input.value).toISOString();
  }
});

// In the picker, a row that is not loaded follows its group's box. So that box stays ticked,
// shown as mixed, while single rows are unticked.
const rowBoxes = (group) => [...group.querySelectorAll("[name=change]")];
const groupBox = (group) => group.querySelector("[name=group]");

function countPicked() {
  let picked = 0;
  for (const group of document.querySelectorAll("#picker [data-count]")) {
    const rows = rowBoxes(group);
    const total = Number(group.dataset.count);
    const ticked = rows.filter((row) => row.checked).length;
    if (rows.length === total) groupBox(group).checked = ticked > 0;
    const inGroup = ticked + (groupBox(group).checked ? total - rows.length : 0);
    groupBox(group).indeterminate = inGroup > 0 && inGroup < total;
    picked += inGroup;
  }
  const counter = document.getElementById("picked");
  if (counter) counter.textContent = picked.toLocaleString();
}

function tickGroup(group, checked) {
  for (const box of [groupBox(group), ...rowBoxes(group)]) box.checked = checked;
}

document.addEventListener("change", ({ target }) => {
  if (target.name === "group") tickGroup(target.closest("[data-count]"), target.checked);
  countPicked();
});

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.pickAll) return;
  for (const group of document.querySelectorAll("#picker [data-count]")) {
    tickGroup(group, target.dataset.pickAll === "yes");
  }
  countPicked();
});

document.addEventListener("htmx:load", ({ target }) => {
  const box = target.matches("tr") && target.querySelector("[name=change]");
  if (box) box.checked = groupBox(target.closest("[data-count]")).checked;
});

for (const name of ["DOMContentLoaded", "htmx:afterSettle"]) {
  document.addEventListener(name, countPicked);
}
for (const name of ["DOMContentLoaded", "htmx:afterSwap"]) {
  document.addEventListener(name, localiseTimes);
}

for (const name of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(name, () => (document.getElementById("offline").hidden = false));
}
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError) document.getElementById("offline").hidden = true;
});
