// Draws the tree from the embedded nodes. Every number arrives worked out and spelt, and text
// from the data is only ever set as text.
"use strict";
(() => {
  const tree = document.querySelector(".explorer");
  const data = JSON.parse(document.getElementById("nodes").textContent);
  const bounded = new Set(data.bounded);
  const ROOT = 0;
  // One step for each open node: the split that is shown, and whether all its values are.
  let path = data.opening.map((node) => ({ node, split: 0, all: false }));

  const copy = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
  const toNumber = (text) => Number(text.replace(/[,%]/g, ""));

  function figures(node) {
    const [n, kpi, low, high, tone] = data.nodes[node].split("|");
    return { n, kpi, low, high, tone: data.tones[tone] };
  }

  function splitsOf(node) {
    return (data.splits[node] ?? []).map(([dimension, labels, children, other, suggested]) => ({
      name: data.dimensions[dimension],
      entries: children.map((child, at) => ({ node: child, label: data.labels[labels[at]] })),
      other,
      suggested,
    }));
  }

  function drawNode({ node, label, isOther }, depth, isOpen) {
    if (node === null) return copy("withheld-template");
    const item = copy(isOther ? "other-template" : "node-template");
    const box = item.firstElementChild;
    const { n, kpi, low, high, tone } = figures(node);
    const set = (part, text) => (box.querySelector(part).textContent = text);
    set(".name", label);
    set(".kpi", kpi);
    set(".n", n);
    set(".interval", low && `${low} to ${high}`);
    box.title = label;
    const bar = box.querySelector(".bar");
    bar.className = `bar ${tone}`;
    bar.style.setProperty("--value", toNumber(kpi) || 0);
    bar.style.setProperty("--low", toNumber(low) || 0);
    bar.style.setProperty("--high", toNumber(high) || 0);
    if (isOther) return item;
    box.dataset.node = node;
    box.classList.toggle("open", isOpen);
    box.setAttribute("aria-expanded", isOpen);
    box.onclick = () => {
      path = path.slice(0, depth);
      if (!isOpen) path.push({ node, split: 0, all: false });
      redraw(depth, `[data-node="${node}"]`);
    };
    return item;
  }

  function drawPicker(level, splits, step, depth) {
    const picker = level.querySelector("select");
    picker.append(...splits.map((split, at) => new Option(split.name, at, false, at === step.split)));
    if (splits[step.split].suggested) level.querySelector("small").append(" (suggested)");
    else if (splits[0].suggested) picker.options[0].text += " (suggested)";
    picker.onchange = () => {
      path = [...path.slice(0, depth - 1), { node: step.node, split: picker.selectedIndex, all: false }];
      redraw(depth, "select");
    };
  }

  function drawLinks(level, from, top, rows, open) {
    const links = level.querySelector("svg");
    const height = Math.max(top + rows, from + 1);
    const blank = links.firstElementChild;
    links.setAttribute("viewBox", `0 0 1 ${height}`);
    links.style.setProperty("--rows", height);
    blank.remove();
    for (let to = top; to < top + rows; to++) {
      const line = links.appendChild(blank.cloneNode());
      line.setAttribute("d", `M0 ${from + 0.5}C.6 ${from + 0.5} .4 ${to + 0.5} 1 ${to + 0.5}`);
      line.classList.toggle("open", to === top + open);
    }
  }

  function drawEnd(step, depth, from) {
    const reason = bounded.has(step.node) ? "bounded" : depth > data.dimensions.length ? "last" : "small";
    const level = copy(`${reason}-template`);
    level.style.setProperty("--parent", from);
    return level;
  }

  // The level that splits the node of `step`, and the row of its own open node.
  function drawLevel(step, depth, from) {
    const splits = splitsOf(step.node);
    if (!splits.length) return [drawEnd(step, depth, from), -1];
    const level = copy("level-template");
    const { entries, other } = splits[step.split];
    const isCut = !step.all && entries.length > data.longestList;
    const shown = isCut ? entries.slice(0, data.shortList) : [...entries];
    if (!isCut && other !== false) shown.push({ node: other, label: "Other", isOther: true });
    const open = shown.findIndex((entry) => entry.node === path[depth]?.node);
    drawPicker(level, splits, step, depth);
    // Far down a long list, the children stay beside their parent.
    const top = from > data.longestList ? Math.max(from - (shown.length >> 1), 0) : 0;
    level.style.setProperty("--top", top);
    drawLinks(level, from, top, shown.length, open);
    level.querySelector("ul").append(...shown.map((entry, at) => drawNode(entry, depth, at === open)));
    const column = level.querySelector(".column");
    if (isCut) {
      const more = column.appendChild(copy("more-template"));
      more.firstElementChild.textContent = entries.length - shown.length;
      more.onclick = () => {
        step.all = true;
        redraw(depth, `[data-node="${entries[shown.length].node}"]`);
      };
    }
    if (bounded.has(step.node)) column.append(copy("fewer-template"));
    return [level, top + open];
  }

  // Sums shrink with each level, so each level of them has a scale of its own.
  function setScale(holder) {
    const bars = [...holder.querySelectorAll(".bar")];
    const sure = bars.filter((bar) => !bar.classList.contains("uncertain"));
    const read = (bar, name) => Number(bar.style.getPropertyValue(name));
    const whiskers = sure.flatMap((bar) => [read(bar, "--low"), read(bar, "--high")]);
    const ends = [...bars.map((bar) => read(bar, "--value")), ...whiskers];
    const [min, max] = [Math.min(0, ...ends), Math.max(0, ...ends)];
    holder.style.setProperty("--min", min);
    holder.style.setProperty("--max", max > min ? max : 1);
  }

  function draw() {
    const levels = [copy("root-template")];
    levels[0].querySelector("ul").append(drawNode({ node: ROOT, label: "All" }, 0, path.length > 0));
    let from = 0;
    path.forEach((step, at) => {
      [levels[at + 1], from] = drawLevel(step, at + 1, from);
    });
    tree.replaceChildren(...levels);
    (data.sharesScale ? [tree] : levels).forEach(setScale);
  }

  function redraw(depth, focused) {
    draw();
    tree.children[depth].querySelector(focused).focus();
    tree.scrollLeft = tree.scrollWidth;
  }

  tree.addEventListener("keydown", (event) => {
    const node = event.target.closest("button.node");
    if (!node || event.altKey || event.ctrlKey || event.metaKey) return;
    const level = node.closest(".level");
    const depth = [...tree.children].indexOf(level);
    const stops = [...level.querySelectorAll("select, button")];
    const at = stops.indexOf(node);
    if (event.key === "ArrowRight" && !node.classList.contains("open")) node.click();
    const next = tree.children[depth + 1];
    const targets = {
      ArrowUp: stops[at - 1],
      ArrowDown: stops[at + 1],
      ArrowLeft: level.previousElementSibling?.querySelector(".node.open"),
      ArrowRight: next?.querySelector(".node.open") ?? next?.querySelector("button.node"),
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    targets[event.key]?.focus();
  });

  // A phone shows only the chosen node of an open level, so it starts with the first in full.
  if (matchMedia("screen and (max-width: 680px)").matches) path = path.slice(0, 1);
  tree.style.setProperty("--overall", toNumber(figures(ROOT).kpi) || 0);
  tree.classList.add("live");
  document.querySelectorAll(".when-live").forEach((hint) => (hint.hidden = false));
  draw();
})();
