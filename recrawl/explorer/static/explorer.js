// After Back, a browser would show what was typed last, and not the query of these results.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector("header form").reset();
});

// Replaces only what has changed, so that selected text stays selected.
function renew(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  const olds = [...old.childNodes], news = [...fresh.childNodes];
  news.forEach((node, place) => olds[place] ? renew(olds[place], node) : old.append(node));
  for (const node of olds.slice(news.length)) node.remove();
}

// A view with this tag fetches itself again, for as long as its new version has the tag too.
async function follow() {
  const main = document.querySelector("main");
  let isLive = true;
  try {
    const text = await (await fetch(location.href)).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    isLive = page.querySelector("meta[name=recrawl-live], [role=alert]") !== null;
    renew(main, page.querySelector("main"));
  } catch {
    if (!main.querySelector("#lost")) {
      const words = "The server does not answer, so this is not up to date.";
      main.prepend(Object.assign(document.createElement("p"), { id: "lost", className: "problem", textContent: words }));
    }
  }
  if (isLive) setTimeout(follow, 2000);
}

if (document.querySelector("meta[name=recrawl-live]")) setTimeout(follow, 2000);
