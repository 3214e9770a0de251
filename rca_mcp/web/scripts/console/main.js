// The console. Its addresses are "#play=NUMBER" and "#follow=NUMBER", each with a tab and filters, and the lobby.

import { fill, h } from "../base/dom.js";
import { route, topBar } from "../base/frame.js";
import { problem } from "../base/parts.js";
import { poll, post } from "./api.js";
import { Desk } from "./desk.js";
import { showLobby } from "./lobby.js";
import { Session, rememberedId } from "./session.js";

let page;
let desk;

/** An address that names no run of the server means the present one. */
function openDesk(lobby, address, signal) {
  const number = Number(address.get("play") ?? address.get("follow"));
  const run = address.get("run") ?? lobby.run;
  const session = new Session(run, number, address.has("play") ? rememberedId(run, number) : null);
  desk = new Desk(session, lobby.exam, address);
  desk.run(signal);
}

route((address) => {
  if (desk?.isAt(address)) return desk.goTo(address);
  page?.abort();
  desk = null;
  const { signal } = (page = new AbortController());
  const loading = new AbortController();
  signal.onabort = () => loading.abort();
  async function load() {
    const lobby = await post("lobby");
    if (signal.aborted) return;
    loading.abort();
    if (address.has("play") || address.has("follow")) openDesk(lobby, address, signal);
    else showLobby(lobby, signal);
  }
  const report = (error) => error && fill(document.body, topBar("#"), h("main.page", problem(error.message)));
  poll(load, report, loading.signal);
});
