// Lets the analysis's picture be moved, zoomed and searched. Labels are placed anew for each view.
const SVG = "http://www.w3.org/2000/svg";
const FONT = 12, LINE = 16, MOST_ZOOM = 16, NAMED = 5, SLIP = 5;

const frame = document.querySelector("#map"), svg = frame.querySelector("svg");
const labels = svg.querySelector(".labels"), box = document.querySelector("#find");
const note = document.querySelector("#found"), help = note.textContent;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT}px ${svg.getAttribute("font-family")}`;

function linked(element, name) {
  const link = document.createElementNS(SVG, "a");
  link.setAttribute("href", addressOf(name));
  link.setAttribute("tabindex", "-1");
  element.replaceWith(link);
  link.append(element);
  return link;
}

function addressOf(name) {
  const level = svg.dataset.level;
  if (level === "page") return `/page?${new URLSearchParams({ url: name })}`;
  return `/site?${new URLSearchParams(level === "domain" ? { name } : { name, level })}`;
}

// They come by falling PageRank.
const sites = [...svg.querySelectorAll(".sites circle")].map((circle) => {
  const { site: name, label, letters = label, community } = circle.dataset;
  linked(circle, name);
  const [x, y, r] = ["cx", "cy", "r"].map((key) => Number(circle.getAttribute(key)));
  const forms = [name, letters, label].map((form) => form.toLowerCase());
  return { circle, name, label, forms, community, x, y, r, width: ruler.measureText(label).width + 6 };
});

let view, found = [];  // The view is the point in the middle, and the pixels for each unit.

function fitting(some) {
  const [left, top] = ["x", "y"].map((axis) => Math.min(...some.map((site) => site[axis] - site.r)));
  const [right, bottom] = ["x", "y"].map((axis) => Math.max(...some.map((site) => site[axis] + site.r)));
  const scale = Math.min((svg.clientWidth - 40) / (right - left), (svg.clientHeight - 40) / (bottom - top));
  return { x: (left + right) / 2, y: (top + bottom) / 2, scale: Math.min(scale, 3) };
}

function draw() {
  const width = svg.clientWidth, height = svg.clientHeight, { scale } = view;
  const left = view.x - width / scale / 2, top = view.y - height / scale / 2;
  svg.setAttribute("viewBox", `${left} ${top} ${width / scale} ${height / scale}`);
  labels.setAttribute("transform", `translate(${left} ${top}) scale(${1 / scale})`);
  const taken = [], texts = [];
  const isFree = (x, y, w, h) => taken.every((t) => Math.abs(t.x - x) > (t.w + w) / 2 || Math.abs(t.y - y) > (t.h + h) / 2);
  for (const site of found.length ? new Set([...found, ...sites]) : sites) {
    const x = (site.x - left) * scale, y = (site.y - top) * scale, r = site.r * scale, w = site.width;
    if (r < 4.5 && sites.length > 100 && scale < 2 && !site.circle.classList.contains("found")) continue;
    const spots = [[x, y + r + LINE / 2], [x, y - r - LINE / 2], [x + r + w / 2, y], [x - r - w / 2, y]];
    const spot = (r > LINE * 0.6 ? [[x, y], ...spots] : spots).find(([x, y]) =>
      x > w / 2 && x < width - w / 2 && y > LINE / 2 && y < height - LINE / 2 && isFree(x, y, w, LINE));
    if (!spot || !isFree(x, y, r, r)) continue;
    taken.push({ x: spot[0], y: spot[1], w, h: LINE }, { x, y, w: 1.4 * r, h: 1.4 * r });
    const text = document.createElementNS(SVG, "text");
    text.setAttribute("x", spot[0]);
    text.setAttribute("y", spot[1] + FONT * 0.35);
    if (found.length && !site.circle.classList.contains("found")) text.setAttribute("opacity", 0.35);
    text.textContent = site.label;
    texts.push(linked(text, site.name));
  }
  labels.replaceChildren(...texts);
  sessionStorage.setItem(location.href, JSON.stringify(view));
}

// The point under the pointer stays where it is.
function zoom(factor, pointer) {
  const whole = fitting(sites).scale, area = svg.getBoundingClientRect();
  const scale = Math.min(Math.max(view.scale * factor, whole / 2), MOST_ZOOM), gain = 1 / view.scale - 1 / scale;
  const dx = pointer ? pointer.x - area.left - area.width / 2 : 0, dy = pointer ? pointer.y - area.top - area.height / 2 : 0;
  view = { x: view.x + dx * gain, y: view.y + dy * gain, scale };
  draw();
}

function show(matches, query) {
  found = matches;
  const marked = new Set(found);
  for (const site of sites) site.circle.classList.toggle("found", marked.has(site));
  frame.classList.toggle("finding", found.length > 0);
  const link = (href, textContent) => Object.assign(document.createElement("a"), { href, textContent, dir: "ltr" });
  if (found.length) {
    const links = found.slice(0, NAMED).flatMap((site, place) => [place ? ", " : "", link(addressOf(site.name), site.label)]);
    note.replaceChildren(...links, found.length > NAMED ? ` and ${found.length - NAMED} more` : "");
  } else if (query) {
    note.replaceChildren("That is not on the map. ", link(`/?${new URLSearchParams({ q: query })}`, "Search the whole workdir"));
  } else {
    note.textContent = help;
  }
  view = fitting(found.length ? found : sites);
  draw();
}

function find() {
  const query = box.value.trim(), text = query.toLowerCase().replace(/^https?:\/\//, ""), host = text.split("/")[0];
  const tests = [
    (site) => site.name === query,
    (site) => site.forms.some((form) => [`/${text}`, `/${text}/`].some((end) => `/${form}`.endsWith(end))),
    (site) => site.forms.some((form) => form.includes(text)),
    (site) => site.forms.some((form) => `.${host}`.endsWith(`.${form}`)),  // The site of a URL.
  ];
  history.replaceState(null, "", query ? `?${new URLSearchParams({ find: query })}` : location.pathname);
  const matches = tests.map((test) => text ? sites.filter(test) : []);  // The closest come first.
  const named = new Set(matches.slice(0, -1).flat());
  show(named.size ? [...named] : matches.at(-1), query);
}

const pointers = new Map();
let dragged = 0;
svg.addEventListener("pointerdown", (event) => {
  pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  if (pointers.size === 1) dragged = 0;
});
addEventListener("pointermove", (event) => {
  const before = pointers.get(event.pointerId), now = { x: event.clientX, y: event.clientY };
  if (!before) return;
  pointers.set(event.pointerId, now);
  const other = [...pointers.values()].find((pointer) => pointer !== now);
  const apart = (one, another) => Math.hypot(one.x - another.x, one.y - another.y);
  dragged += apart(now, before);
  if (dragged <= SLIP) return;  // Drawing would replace the name that is being clicked.
  if (other) return zoom(apart(now, other) / Math.max(apart(before, other), 1), other);
  view.x -= (now.x - before.x) / view.scale;
  view.y -= (now.y - before.y) / view.scale;
  draw();
});
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, (event) => pointers.delete(event.pointerId));
svg.addEventListener("click", (event) => dragged > SLIP && event.preventDefault());
svg.addEventListener("dragstart", (event) => event.preventDefault());
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), { x: event.clientX, y: event.clientY });
}, { passive: false });

document.querySelector("#zoom-in").onclick = () => zoom(1.6);
document.querySelector("#zoom-out").onclick = () => zoom(1 / 1.6);
document.querySelector("#zoom-all").onclick = () => { box.value = ""; find(); };
for (const button of document.querySelectorAll("[data-show]")) {
  button.onclick = () => {
    box.value = "";
    show(sites.filter((site) => site.community === button.dataset.show), "");
    box.scrollIntoView();
  };
}
box.oninput = find;
box.onkeydown = (event) => { if (event.key === "Enter" && found.length) location.href = addressOf(found[0].name); };
addEventListener("resize", draw);

svg.append(labels);
for (const part of svg.querySelectorAll(":scope > :not(.links, .sites, .labels)")) part.remove();
svg.setAttribute("role", "group");
labels.setAttribute("font-size", FONT);
labels.setAttribute("stroke-width", 3);
frame.classList.add("live");
const earlier = JSON.parse(sessionStorage.getItem(location.href));
find();
if (earlier && performance.getEntriesByType("navigation")[0].type === "back_forward") {
  view = earlier;
  draw();
}
