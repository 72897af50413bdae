// Shows a scan's events, and keeps the labels that a person gives them. Text from the data is only
// ever put into text nodes. Jinja includes this file, so it must hold none of Jinja's delimiters.
const $ = selector => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const events = data.events.sort((a, b) => a.at - b.at);
const scored = "scored" in $("#events").dataset;
const severalSources = !$("#source").parentNode.hidden;
const PAGE = 48, MOST_LANES = 24, WIDTH = 1000;
const EXCLUDED = "";

let decisions = new Map(); // by an event's id: its label, or EXCLUDED
const undoable = []; // for each change, the events with their decisions before it
const labels = new Set(data.classes).add("ordinary"); // in the order of their keys
let shown = []; // It changes only with the filters, so that no event vanishes as it is labelled.
let place = 0;

const decisionOf = event => decisions.get(event.id);
const labelOf = event => decisionOf(event) || event.label;
const isReviewed = event => decisions.has(event.id);
const isCorrected = event => labelOf(event) !== event.label;
const isExcluded = event => decisionOf(event) === EXCLUDED;

// Text and elements

const number = value => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const say = text => { $("#status").textContent = text; };

function duration(seconds) {
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const [step, large, small] = seconds < 3599.5 ? [1, "min", "s"] : [60, "h", "min"];
  const whole = Math.round(seconds / step);
  return `${Math.floor(whole / 60)} ${large} ${whole % 60} ${small}`;
}

function make(tag, attributes, ...children) {
  const element = ["svg", "path", "text"].includes(tag)
    ? document.createElementNS($("#screen svg").namespaceURI, tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.onclick = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function colorOf(label) {
  const index = [...labels].indexOf(label);
  return index >= 0 ? `c${index % 8}` : label === "unknown" ? "cnone" : "c6";
}

const dotted = label => make("b", { class: `name dot ${colorOf(label)}`, title: label }, label);

function measuresOf(event) {
  const score = `score ${event.score.toFixed(2)}${event.nearest && ` for ${event.nearest}`}`;
  return joined(duration(event.seconds), scored ? score : `activity ${+event.activity.toPrecision(2)}`);
}

// Decisions

function load() {
  try {
    decisions = new Map(JSON.parse(localStorage.getItem(data.key)));
  } catch {
    $("#unkept").hidden = false;
  }
  for (const event of events) if (decisionOf(event)) labels.add(decisionOf(event));
}

/** Takes pairs of an event and its decision. With `undefined`, it is no longer reviewed. */
function store(changes) {
  for (const [event, decision] of changes) {
    if (decision === undefined) decisions.delete(event.id);
    else decisions.set(event.id, decision);
    if (decision) labels.add(decision);
  }
  try {
    localStorage.setItem(data.key, JSON.stringify([...decisions]));
    $("#unkept").hidden = true;
  } catch {
    $("#unkept").hidden = false;
  }
}

function decide(chosen, decision) {
  undoable.push(chosen.map(event => [event, decisionOf(event)]));
  store(chosen.map(event => [event, decision]));
  const which = counted(chosen.length, "event");
  say(decision ? `Labelled ${which} as ${decision}.` : `${decision === EXCLUDED ? "Excluded" : "Cleared"} ${which}.`);
  drawOverview();
}

function decideAndGoOn(decision) {
  if (!shown.length) return;
  decide([shown[place]], decision);
  go(place + 1);
}

function undo() {
  const changes = undoable.pop();
  store(changes);
  say(`Undid the change to ${counted(changes.length, "event")}.`);
  drawOverview();
  const index = shown.indexOf(changes[0][0]);
  go(index < 0 ? place : index);
}

/** Calls `use` with the label that is typed, in the spelling that it already has. */
function onLabelTyped(form, use) {
  form.onsubmit = submit => {
    submit.preventDefault();
    const typed = form.querySelector("input").value.replace(/[\s\p{Cc}]+/gu, " ").trim();
    const lower = typed.toLowerCase();
    if (!typed) return say("Type a label first.");
    if (lower === "unknown") return say("A model cannot learn “unknown”. Give a label such as ordinary, or exclude the event.");
    document.activeElement.blur();
    use([...labels].find(label => label.toLowerCase() === lower) ?? typed);
  };
}

/** Labelling in bulk spares the events that were reviewed, unless only those are shown. */
function bulk() {
  const open = shown.filter(event => !isReviewed(event));
  return open.length ? open : shown;
}

/** As `kinetrace.text.csv_line`: an apostrophe keeps a spreadsheet from running a formula. */
function csvCell(text) {
  const guarded = /^'*\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return `"${guarded.replaceAll('"', '""')}"`;
}

function save() {
  const labelled = events.filter(decisionOf), usable = labelled.filter(event => event.row);
  const lost = labelled.length - usable.length;
  const lacking = lost ? ` Left out ${counted(lost, "event")} of which no video was kept: scan with --clips.` : "";
  if (!usable.length) return say(`Nothing was saved.${lacking}`);
  const lines = usable.map(event => [event.row[0], csvCell(labelOf(event)), event.row[1]].join());
  const file = new Blob(["\ufeff", [data.heading, ...lines, ""].join("\r\n")], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: data.download }).click();
  say(`Saved ${counted(usable.length, "event")} as ${data.download}. Give it to kinetrace train, beside your other datasets.${lacking}`);
}

// The list

const STATES = {
  "": () => true,
  "not reviewed": event => !isReviewed(event),
  reviewed: isReviewed,
  corrected: isCorrected,
  excluded: isExcluded,
};
const ORDERS = {
  earliest: event => event.at,
  latest: event => -event.at,
  "most active": event => -event.activity,
  longest: event => -event.seconds,
  "highest score": event => -event.score,
  "lowest score": event => event.score,
};

function filter() {
  const [label, source, state, order, least, most] =
    ["label", "source", "state", "order", "least", "most"].map(id => $(`#${id}`).value);
  shown = events
    .filter(event => (!label || labelOf(event) === label) && (!source || event.source === source))
    .filter(event => STATES[state](event) && event.score >= +least && event.score <= +(most || 1))
    .sort((a, b) => ORDERS[order](a) - ORDERS[order](b));
  place = 0;
  drawOverview();
  drawList();
}

function go(index) {
  place = Math.max(0, Math.min(index, shown.length - 1));
  drawList();
  const card = $("#cards [aria-current=true]"), narrow = getComputedStyle($("#side")).position === "static";
  if (card && narrow) $("#cards").scrollTop = card.offsetTop - $("#cards").offsetTop;
  if (!narrow) $("#side").scrollIntoView({ block: "nearest" });
  (narrow ? $("#screen") : card)?.scrollIntoView({ block: "nearest" });
}

function cardOf(event, index) {
  const badge = isExcluded(event) ? "excluded" : isCorrected(event) && event.guess ? `✓ was ${event.label}` : "✓";
  return make(
    "button",
    { class: isExcluded(event) ? "excluded" : "", "aria-current": index === place, tabindex: -1, onclick: () => go(index) },
    event.thumbnail
      ? make("img", { class: "picture", src: event.thumbnail, alt: "" })
      : make("span", { class: "picture" }, event.videos.length ? "Click to play" : "No picture"),
    isReviewed(event) && make("span", { class: "badge name" }, badge),
    dotted(labelOf(event)),
    make("small", { class: "when" }, event.wall ?? event.start),
    severalSources && make("small", { title: event.source }, event.source),
    make("small", {}, measuresOf(event)),
  );
}

function drawList() {
  const first = place - place % PAGE, page = shown.slice(first, first + PAGE), event = shown[place];
  $("#cards").replaceChildren(...page.map((event, index) => cardOf(event, first + index)));
  $("#shown").textContent = event
    ? `${number(first + 1)} to ${number(first + page.length)} of ${counted(shown.length, "event")}`
    : "No event passes these filters.";
  $("#previous-page").hidden = $("#next-page").hidden = shown.length <= PAGE;
  $("#viewer").hidden = !event;
  const possible = {
    "previous-page": first > 0, "next-page": first + PAGE < shown.length,
    previous: place > 0, next: place + 1 < shown.length,
    accept: event?.guess, exclude: event, clear: event && isReviewed(event), undo: undoable.length,
  };
  for (const [id, can] of Object.entries(possible)) $(`#${id}`).disabled = !can;
  const focused = [...$("#labels").children].indexOf(document.activeElement);
  $("#labels").replaceChildren(...[...labels].map((label, index) => make(
    "button",
    {
      class: colorOf(label), "data-keys": index < 9 ? index + 1 : "",
      "aria-pressed": Boolean(event) && decisionOf(event) === label, onclick: () => decideAndGoOn(label),
    },
    index < 9 && make("kbd", {}, `${index + 1}`),
    dotted(label),
  )));
  $("#labels").children[focused]?.focus({ preventScroll: true });
  for (const lane of lanes) lane.here.setAttribute("d", lane.members.has(event) ? markOf(event, 0) : "");
  if (event) {
    const review = isExcluded(event) ? "excluded" : !isReviewed(event) ? "not reviewed" : isCorrected(event) ? `the scan said ${event.label}` : "accepted";
    $("#about").replaceChildren(
      dotted(labelOf(event)),
      ` · ${review}`,
      make("small", {}, joined(`${number(place + 1)} of ${number(shown.length)}`, event.wall, `${event.source} at ${event.start}`)),
      make("small", {}, joined(measuresOf(event), event.track !== null && `track ${event.track}`, event.zones.join(", "))),
    );
  }
  if (event !== watched) watch(event, 0);
}

// Totals and the timeline

/** The seconds in which at least one of these events went on, summed over the sources. */
function covered(some) {
  const until = new Map();
  let seconds = 0;
  for (const { source, at, seconds: length } of some) {
    const from = Math.max(at, until.get(source) ?? 0), to = Math.max(from, at + length);
    seconds += to - from;
    until.set(source, to);
  }
  return seconds;
}

function setFigure(id, value, detail) {
  $(`#${id} .value`).textContent = value;
  $(`#${id} .value + dd`).textContent = detail;
}

function addOptions(select, names) {
  const present = new Set([...select.options].map(option => option.value));
  for (const name of names) if (!present.has(name)) select.append(new Option(name, name));
}

function drawOverview() {
  const byLabel = [...grouped(events, labelOf)].sort((a, b) => b[1].length - a[1].length);
  const times = byLabel.map(([, own]) => covered(own)), most = Math.max(...times) || 1;
  $("#totals tbody").replaceChildren(...byLabel.map(([label, own], index) => {
    const longest = own.reduce((seconds, event) => Math.max(seconds, event.seconds), 0);
    const cells = [number(own.length), number(own.filter(isReviewed).length), duration(longest), duration(times[index])];
    const bar = make("i", {});
    bar.style.width = `${100 * times[index] / most}%`;
    return make(
      "tr", { class: colorOf(label) }, make("th", { class: "dot" }, label),
      ...cells.map(cell => make("td", {}, cell)), make("td", { class: "bar" }, make("span", {}, bar)),
    );
  }));
  const count = test => number(events.filter(test).length);
  setFigure("reviewed", count(isReviewed), `${count(isCorrected)} corrected, ${count(isExcluded)} excluded`);
  const labelled = events.filter(decisionOf).length, many = bulk().length;
  $("#save span").textContent = `Save ${counted(labelled, "labelled event")} as CSV`;
  $("#save").disabled = !labelled;
  $("#bulk button").textContent = `Label ${many < shown.length ? "the other" : "all"} ${number(many)} shown as`;
  $("#bulk button").disabled = !many;
  addOptions($("#label"), byLabel.map(([label]) => label));
  addOptions($("#known"), labels);
  drawLanes();
}

const LANE_NAMES = {
  label: labelOf,
  source: event => event.source,
  track: event => joined(severalSources && event.source, event.track === null ? "whole picture" : `track ${event.track}`),
};
const along = seconds => Math.round(WIDTH * seconds / (data.span || 1));
const markOf = (event, inset) => `M${along(event.at)} ${inset}H${along(event.at + event.seconds)}V${22 - inset}H${along(event.at)}Z`;
let lanes = [];

/** With too many names for a lane each, each takes the lane that is free soonest. */
function packed(groups) {
  const rows = [];
  for (const own of groups) {
    const soonest = rows.reduce((best, row) => row.end < best.end ? row : best, rows[0]);
    const fits = soonest && (soonest.end < own[0].at || rows.length === MOST_LANES);
    const row = fits ? soonest : rows[rows.push({ end: 0, own: [] }) - 1];
    for (const event of own) {
      row.own.push(event);
      row.end = Math.max(row.end, event.at + event.seconds);
    }
  }
  return rows.map(row => ["", row.own]);
}

function drawLanes() {
  const visible = new Set(shown), nameOf = LANE_NAMES[$("#lanes-by").value];
  const groups = grouped(events.filter(event => visible.has(event)), nameOf);
  const rules = data.ticks.map(([time]) => `M${along(time)} 0V22`).join("");
  const rows = groups.size > MOST_LANES ? packed(groups.values())
    : [...groups].sort((a, b) => a[0].localeCompare(b[0], "en", { numeric: true }));
  lanes = rows.map(([name, own]) => {
    const here = make("path", { class: "here" });
    const marks = [...grouped(own, labelOf)].sort((a, b) => b[1].length - a[1].length).map(([label, some]) => {
      const alike = grouped(some, event => along(event.at) * WIDTH + along(event.at + event.seconds));
      return make("path", { class: `marks ${colorOf(label)}`, d: [...alike.values()].map(([event]) => markOf(event, 4)).join("") });
    });
    const onclick = click => {
      const { left, width } = svg.getBoundingClientRect(), time = data.span * (click.clientX - left) / width;
      const gap = event => Math.max(event.at - time, time - event.at - event.seconds);
      go(shown.indexOf(own.reduce((best, event) => gap(event) < gap(best) ? event : best)));
    };
    const svg = make(
      "svg", { class: "lane", viewBox: `0 0 ${WIDTH} 22`, preserveAspectRatio: "none", onclick },
      make("path", { class: "rules", d: rules }), ...marks, here,
    );
    return { members: new Set(own), here, elements: [make("span", { title: name }, name), svg] };
  });
  const ticks = data.ticks.map(([time, name]) => make("text", { x: `${100 * along(time) / WIDTH}%`, y: 14 }, name));
  $("#lanes").classList.toggle("many", lanes.length > 8);
  $("#lanes").replaceChildren(...lanes.flatMap(lane => lane.elements), make("span", {}), make("svg", { class: "axis" }, ...ticks));
}

// The player

const video = $("video"), still = $("#screen img"), overlay = $("#screen svg");
let watched, tried; // the event, and which of its videos
let paused = matchMedia("(prefers-reduced-motion: reduce)").matches;
const timesNow = () => watched?.videos[tried]?.times;

/** Plays the event's first video that the browser can, or shows its thumbnail and says why. */
function watch(event, index) {
  [watched, tried] = [event, index];
  const file = event?.videos[index];
  video.hidden = $("#transport").hidden = !file;
  $("#reason").hidden = Boolean(file);
  still.hidden = Boolean(file) || !event?.thumbnail;
  overlay.setAttribute("hidden", "");
  if (!file) {
    video.pause();
    if (event?.thumbnail) still.src = event.thumbnail;
    $("#reason").textContent = event?.videos.length
      ? `This browser cannot play ${event.videos[0].name}. Either the file is no longer there, or the browser lacks its format, as most do for AVI, MJPEG and HEVC. Try it in a video player.`
      : "There is no video file of this event. Scan with --clips to keep one.";
  } else if (video.getAttribute("src") === file.url && video.videoWidth && !video.error) {
    begin();
  } else {
    video.src = file.url;
  }
}

function begin() {
  if (!timesNow()) return;
  if (!video.videoWidth) return watch(watched, tried + 1); // Only its sound could be read.
  const [first, start, peak, end] = timesNow();
  $("#moments").replaceChildren(new Option("", start), new Option("", peak));
  Object.assign($("#seek"), { min: first, max: end });
  if (watched.box) {
    overlay.setAttribute("viewBox", `0 0 ${video.videoWidth} ${video.videoHeight}`);
    for (const rect of overlay.children) {
      ["x", "y", "width", "height"].forEach((name, index) => rect.setAttribute(name, watched.box[index]));
    }
    overlay.removeAttribute("hidden");
  }
  // The box shows whom to watch only at the peak, so a long event is first played from near there.
  playFrom(paused ? peak : Math.max(first, start - 1, peak - 3));
}

function playFrom(time) {
  video.currentTime = time;
  setPaused(paused);
}

function setPaused(value) {
  paused = value;
  $("#play").textContent = paused ? "Play" : "Pause";
  if (paused || !timesNow()) video.pause();
  else video.play().catch(() => undefined); // The next event came first, or `onerror` has it.
}

video.onloadedmetadata = begin;
video.onerror = () => timesNow() && watch(watched, tried + 1);
video.ontimeupdate = () => {
  if (!timesNow() || !video.readyState) return;
  const [first, start, peak, end] = timesNow(), now = video.currentTime;
  if (!paused && (now >= end || video.ended)) return start < video.duration ? playFrom(first) : watch(watched, tried + 1);
  $("#seek").value = now;
  $("#time").textContent = now < start - 0.05 ? `${duration(start - now)} before` : `${duration(Math.max(0, now - start))} in`;
  overlay.classList.toggle("away", Math.abs(now - peak) > 0.5);
};

// Controls

const CLICKS = {
  play: () => setPaused(!paused),
  screen: () => setPaused(!paused),
  accept: () => decideAndGoOn(shown[place].guess),
  exclude: () => decideAndGoOn(EXCLUDED),
  clear: () => { decide([shown[place]], undefined); drawList(); },
  previous: () => go(place - 1),
  next: () => go(place + 1),
  "previous-page": () => go(place - place % PAGE - PAGE),
  "next-page": () => go(place - place % PAGE + PAGE),
  undo,
  save,
};
for (const [id, action] of Object.entries(CLICKS)) $(`#${id}`).onclick = action;
onLabelTyped($("#new"), label => { $("#new").reset(); decideAndGoOn(label); });
onLabelTyped($("#bulk"), label => { decide(bulk(), label); drawList(); });
$("#seek").oninput = () => { setPaused(true); video.currentTime = $("#seek").value; };
$("#filters").oninput = filter;
$("#lanes-by").oninput = () => { drawLanes(); drawList(); };

// A control that was worked with the mouse gives the keys back. One that was tabbed to keeps its own.
let byMouse = false;
onpointerdown = () => { byMouse = true; };
onchange = ({ target }) => { if (byMouse) target.blur(); };
onclick = ({ target }) => { if (byMouse) target.closest("button")?.blur(); };
onkeydown = press => {
  const { target } = press, key = press.key.toLowerCase(), typing = target.matches("input:not([type=range])");
  byMouse = false;
  if (key === "escape" || (key === "enter" && typing && !target.form)) target.blur();
  const isOwn = target.matches("select, input") || (key === " " && target.matches("button"));
  if (isOwn || press.altKey || ((press.ctrlKey || press.metaKey) && !"zs".includes(key))) return;
  const control = [...document.querySelectorAll("[data-keys]")].find(each => each.dataset.keys.split(",").includes(key));
  if (!control) return;
  press.preventDefault();
  if (!control.matches("input")) return control.click();
  control.focus();
  control.select();
};
onstorage = ({ key }) => { // another tab of this page
  if (key !== data.key) return;
  load();
  drawOverview();
  drawList();
};

load();
addOptions($("#source"), [...new Set(events.map(event => event.source))].sort());
const busy = covered(events);
setFigure("busy", duration(busy), `${(100 * busy / (Math.max(busy, $("#events").dataset.scanned) || 1)).toFixed(1)}% of the time`);
filter();
