// Conveniences only: the server checks every rule again.
"use strict";

const find = (selector, within = document) => within.querySelector(selector);

// What is not yet sent survives a reload. The form token keeps participants apart.
function draft(name) {
  const key = [find("[name=form_token]").value, location.pathname, name].join(" ");
  return {
    read: (otherwise) => JSON.parse(sessionStorage.getItem(key)) ?? otherwise,
    write: (value) => sessionStorage.setItem(key, JSON.stringify(value)),
  };
}

// Returns a function that says whether enough has been played.
function setUpPlayer(player) {
  const video = find("video", player);
  const button = find("button", player);
  const position = draft(player.dataset.since);
  const clock = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
  const toggle = () => (video.paused ? video.play().catch(() => {}) : video.pause());
  const whenReady = (state, event, act) =>
    video.readyState >= state ? act() : video.addEventListener(event, act, { once: true });
  let reached = position.read(0);
  let ended = false;

  function show() {
    const bar = find("progress", player);
    bar.value = video.currentTime;
    button.textContent = video.paused ? button.dataset.play : button.dataset.pause;
    find(".clock", player).textContent = `${clock(video.currentTime)} / ${clock(bar.max)}`;
  }

  function fail() {
    find(".problem", player).hidden = false;
  }

  button.addEventListener("click", toggle);
  video.addEventListener("click", toggle);
  video.addEventListener("contextmenu", (event) => event.preventDefault());
  video.addEventListener("ratechange", () => (video.playbackRate = 1));
  video.addEventListener("seeking", () => {
    if (video.currentTime > reached + 0.05) video.currentTime = reached;
  });
  video.addEventListener("timeupdate", () => {
    if (!video.seeking) reached = Math.max(reached, video.currentTime);
    if (Number(player.dataset.since)) position.write(reached);
  });
  video.addEventListener("ended", () => (ended = true));
  video.addEventListener("error", fail);
  for (const event of ["timeupdate", "play", "pause"]) video.addEventListener(event, show);
  document.addEventListener("visibilitychange", () => document.hidden && video.pause());
  whenReady(HTMLMediaElement.HAVE_METADATA, "loadedmetadata", () => {
    if (reached) video.currentTime = reached;
  });
  if (video.error) fail();
  show();
  return () => ended || reached >= Math.min(player.dataset.seconds, video.duration || Infinity);
}

function setUpWait(form) {
  const player = find(".player");
  const watched = player ? setUpPlayer(player) : () => true;
  const due = performance.now() + 1000 * form.dataset.wait;
  const timer = setInterval(update, 200);

  function update() {
    const left = Math.ceil((due - performance.now()) / 1000);
    find("[data-countdown] span", form).textContent = left;
    find("[data-countdown]", form).hidden = left <= 0 || !watched();
    if (player) find("[data-unwatched]", form).hidden = watched();
    if (left <= 0 && watched()) {
      find("fieldset", form).disabled = false;
      clearInterval(timer);
    }
  }
  update();
}

function setUpRanking(form) {
  const tiles = [...document.querySelectorAll(".candidates .tile")];
  const images = tiles.map((tile) => find("img", tile));
  const fields = form.querySelectorAll("[name=position]");
  const saved = draft("ranking");
  let chosen = saved.read([]);

  function show() {
    for (const tile of tiles) {
      const rank = chosen.indexOf(tile.value) + 1;
      tile.setAttribute("aria-pressed", rank > 0);
      Object.assign(find(".badge", tile), { textContent: rank, hidden: !rank });
    }
    fields.forEach((field, index) => (field.value = chosen[index] ?? ""));
    find("output", form).value = chosen.length;
    // A thumbnail that nobody saw must not count as passed over.
    const seen = images.every((image) => image.complete && image.naturalWidth);
    find(".problem[role=alert]").hidden = !images.some((i) => i.complete && !i.naturalWidth);
    find("button", form).disabled = chosen.length < fields.length || !seen;
  }

  for (const tile of tiles) {
    tile.addEventListener("click", () => {
      if (chosen.includes(tile.value)) chosen = chosen.filter((value) => value !== tile.value);
      else if (chosen.length < fields.length) chosen.push(tile.value);
      saved.write(chosen);
      show();
    });
  }
  for (const image of images) image.onload = image.onerror = show;
  show();
}

document.querySelectorAll("[data-wait]").forEach(setUpWait);
document.querySelectorAll("[data-ranks]").forEach(setUpRanking);
document.querySelectorAll("[data-confirm]").forEach((form) =>
  form.addEventListener("submit", (event) => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  }),
);
// The second click of two may land on the next page, and answer its question unread.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("a, button")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);
// A page that the browser kept in memory may show a question that has since been answered.
addEventListener("pageshow", (event) => event.persisted && location.reload());
