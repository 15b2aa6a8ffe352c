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

// Typing a value for a conflict chooses it.
document.addEventListener("input", ({ target }) => {
  if (!target.matches("#conflicts textarea")) return;
  target.closest("fieldset").querySelector("[value=typed]").checked = true;
});

for (const name of ["DOMContentLoaded", "htmx:afterSwap"]) {
  document.addEventListener(name, localiseTimes);
}

for (const name of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(name, () => (document.getElementById("offline").hidden = false));
}
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError) document.getElementById("offline").hidden = true;
});
