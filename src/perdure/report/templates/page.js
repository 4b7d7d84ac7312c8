"use strict";

// Without scripts the page shows everything. These add the filter and the steppers.

function addFilter(form) {
  const entries = [...document.querySelectorAll(".entry")];
  const texts = entries.map((entry) => entry.textContent.toLowerCase());
  const menus = [...form.querySelectorAll("select")];

  function apply() {
    const words = form.elements.words.value.toLowerCase().split(/\s+/);
    entries.forEach((entry, n) => {
      const fits = (menu) => !menu.value || ` ${entry.dataset[menu.name]} `.includes(` ${menu.value} `);
      entry.hidden = !(menus.every(fits) && words.every((word) => texts[n].includes(word)));
    });
    for (const group of document.querySelectorAll(".group")) {
      group.hidden = !group.querySelector(".entry:not([hidden])");
    }
    const shown = entries.filter((entry) => !entry.hidden).length;
    form.querySelector("output").value = `${shown} of ${entries.length}`;
  }

  for (const event of ["input", "change"]) form.addEventListener(event, apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = entries.length < 2;
  addEventListener("hashchange", () => {
    const entry = document.querySelector(".entry:target");
    if (!entry) return;
    form.reset();
    apply();
    entry.open = true;
    entry.scrollIntoView();
  });
  apply();
}

// In a trace of whole states, what matters is the lines that changed.
function markChanges(blocks) {
  const lines = blocks.map((block) => block.textContent.split("\n"));
  blocks.slice(1).forEach((block, n) => {
    block.replaceChildren(...lines[n + 1].map((line) => {
      const part = document.createElement(lines[n].includes(line) ? "span" : "mark");
      part.textContent = `${line}\n`;
      return part;
    }));
  });
}

function addStepper(list) {
  const steps = [...list.children];
  const controls = Object.assign(document.createElement("div"), { className: "controls" });
  const [back, next] = ["Back", "Next"].map((textContent) =>
    Object.assign(document.createElement("button"), { type: "button", textContent }));
  const place = document.createElement("output");
  controls.append(back, next, place);
  list.before(controls);

  const isLong = steps.filter((step) => step.textContent.split("\n").length > 4).length > 1;
  if (isLong) {
    list.classList.add("long");
    markChanges(steps.map((step) => step.firstElementChild));
  }

  let current = 0;
  function show(n) {
    steps[current].removeAttribute("aria-current");
    current = n;
    steps[n].setAttribute("aria-current", "step");
    back.disabled = n === 0;
    next.disabled = n === steps.length - 1;
    place.value = `step ${n + 1} of ${steps.length}`;
  }
  back.addEventListener("click", () => show(current - 1));
  next.addEventListener("click", () => show(current + 1));
  show(0);
}

addFilter(document.getElementById("filter"));
for (const list of document.querySelectorAll(".steps")) {
  if (list.children.length > 1) addStepper(list);
}
