// Forms are sent without leaving the page, so that a refusal loses nothing that was typed.
// Markup only ever comes from the server's templates, which escape everything.
"use strict";

const byId = (id) => document.getElementById(id);
let toastTimer;

function toast(text, failed = false) {
  const box = byId("toast");
  box.textContent = text;
  box.className = failed ? "failed" : "";
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), failed ? 12000 : 2500);
}

async function post(address, body) {
  let answer;
  try {
    answer = await (await fetch(address, { method: "POST", body, headers: { "X-Console": "1" } })).json();
  } catch {
    throw new Error("连不上 qq-persona。看看它是不是还在运行，或者文件是不是太大了。");
  }
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// One request at a time for each form. Resolves to nothing if it failed.
async function whileBusy(form, work) {
  if (form.hasAttribute("aria-busy")) return undefined;
  form.setAttribute("aria-busy", "true");
  try {
    return await work();
  } catch (error) {
    toast(error.message, true);
    return undefined;
  } finally {
    form.removeAttribute("aria-busy");
  }
}

function fieldsOf(form, button) {
  const body = new FormData(form);
  if (button?.name) body.set(button.name, button.value);
  return body;
}

// Unsaved files stay in this tab, where the playground finds them.
const drafts = {
  key: (member, file) => `draft:${member}:${file}`,
  get: (member, file) => JSON.parse(sessionStorage.getItem(drafts.key(member, file))),
  set: (member, file, draft) => sessionStorage.setItem(drafts.key(member, file), JSON.stringify(draft)),
};

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.getAttribute("method") !== "post" || "own" in form.dataset) return;
  event.preventDefault();
  const { confirm: question, into } = { ...form.dataset, ...button?.dataset };
  if (question && !confirm(question)) return;
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const answer = await whileBusy(form, () => post(address, fieldsOf(form, button)));
  for (const chosen of form.querySelectorAll("[type=file]")) chosen.value = "";
  if (answer?.html !== undefined) {
    byId(into).innerHTML = answer.html;
  } else if (answer) {
    sessionStorage.setItem("toast", answer.message);
    if (answer.go === location.pathname + location.search) location.reload();
    else location.assign(answer.go);
  }
});

document.addEventListener("change", ({ target }) => {
  // A new provider's key must not go to the address of the old one.
  for (const name of target.dataset.clears?.split(" ") ?? []) target.form.elements[name].value = "";
  if ("submit" in target.dataset) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  const { copy, fill } = target.dataset;
  if (copy) {
    byId(copy).select();
    // The clipboard API needs HTTPS, which a bot on a home network seldom has.
    if (document.execCommand("copy")) toast("复制了");
  }
  if (fill) target.form.elements[fill].value = target.textContent;
  if (target.id === "toast") target.hidden = true;
  if (!target.closest(".who")) document.querySelector(".who")?.removeAttribute("open");
});

for (const box of document.querySelectorAll("[data-poll]")) {
  let shown;
  setInterval(async () => {
    const answer = document.hidden ? null : await fetch(box.dataset.poll).catch(() => null);
    const html = answer?.ok ? await answer.text() : shown;
    if (html !== shown) box.innerHTML = shown = html;
  }, 1500);
}

if (sessionStorage.getItem("toast")) toast(sessionStorage.getItem("toast"));
sessionStorage.removeItem("toast");

// The link in the log has its code after the #, which reaches no server's log.
const code = new URLSearchParams(location.hash.slice(1)).get("code");
if (code) {
  history.replaceState(null, "", location.pathname);
  const login = byId("login");
  if (login) {
    login.elements.token.value = code;
    login.requestSubmit();
  }
}
