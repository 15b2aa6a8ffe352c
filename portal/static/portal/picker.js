"use strict";

// The pick is a set of ids. Each row, group and subtree lists the ids that it stands for, so a
// click needs no request, and counts for rows that were never loaded.
(() => {
  const form = document.getElementById("picker");

  function parse(ranges) {
    const ids = [];
    for (const range of ranges ? ranges.split(",") : []) {
      const [first, last = first] = range.split("-").map(Number);
      for (let id = first; id <= last; id++) ids.push(id);
    }
    return ids;
  }

  function spell(ids) {
    const ranges = [];
    for (const id of Float64Array.from(ids).sort()) {
      if (ranges.at(-1)?.[1] === id - 1) ranges.at(-1)[1] = id;
      else ranges.push([id, id]);
    }
    return ranges.map((range) => range.join("-")).join(",");
  }

  const listedBy = (control) => parse(control.closest("[data-listed]").dataset.listed);
  const carry = new Set(parse(form.dataset.carry));
  // It outlives a change of filter or class, and a look at a change's own page.
  const picked = new Set(parse(sessionStorage.getItem(form.dataset.key) ?? form.dataset.carry));

  function showBoxes() {
    for (const box of document.querySelectorAll("[data-listed] input[type=checkbox]")) {
      const ids = listedBy(box);
      const count = ids.filter((id) => picked.has(id)).length;
      box.checked = count === ids.length;
      box.indeterminate = count > 0 && count < ids.length;
    }
  }

  function show() {
    showBoxes();
    const noise = [...picked].filter((id) => !carry.has(id)).length;
    document.getElementById("picked").textContent = picked.size.toLocaleString();
    document.getElementById("picked-noise").textContent = noise
      ? `, ${noise.toLocaleString()} of them noise`
      : "";
    form.querySelector("[name=picked]").value = spell(picked);
    document.getElementById("splits").dispatchEvent(new Event("picked"));
  }

  function pick(control, how) {
    if (how === "only") picked.clear();
    for (const id of listedBy(control)) picked[how === "none" ? "delete" : "add"](id);
    show();
    sessionStorage.setItem(form.dataset.key, spell(picked));
  }

  document.addEventListener("change", ({ target }) => {
    if (target.closest("[data-listed]")) pick(target, target.checked ? "all" : "none");
  });
  document.addEventListener("click", ({ target }) => {
    if (target.dataset.pick) pick(target, target.dataset.pick);
  });
  document.addEventListener("htmx:afterSwap", () => requestAnimationFrame(showBoxes));
  form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (detail.xhr.getResponseHeader("HX-Redirect")) sessionStorage.removeItem(form.dataset.key);
  });
  addEventListener("pageshow", show);
})();
