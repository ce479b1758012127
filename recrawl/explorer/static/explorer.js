// After Back, a browser would show what was typed last, and not the query of these results.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector("header form").reset();
});

// A view with this tag fetches itself again, for as long as its new version has the tag too.
async function follow() {
  const main = document.querySelector("main");
  let isLive = true;
  try {
    const text = await (await fetch(location.href)).text();
    const page = new DOMParser().parseFromString(text, "text/html");
    isLive = page.querySelector("meta[name=recrawl-live], [role=alert]") !== null;
    if (getSelection().isCollapsed || !isLive) main.replaceWith(page.querySelector("main"));
  } catch {
    if (!main.querySelector("#lost")) {
      const words = "The server does not answer, so this is not up to date.";
      main.prepend(Object.assign(document.createElement("p"), { id: "lost", className: "problem", textContent: words }));
    }
  }
  if (isLive) setTimeout(follow, 2000);
}

if (document.querySelector("meta[name=recrawl-live]")) setTimeout(follow, 2000);
