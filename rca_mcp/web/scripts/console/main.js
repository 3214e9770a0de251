// The console. Its addresses are "#play=NUMBER", "#follow=NUMBER", and the lobby.

import { fill, h } from "../base/dom.js";
import { route, topBar } from "../base/frame.js";
import { problem } from "../base/parts.js";
import { post } from "./api.js";
import { Desk } from "./desk.js";
import { showLobby } from "./lobby.js";
import { rememberedId } from "./session.js";

let page;

route(async (address) => {
  page?.abort();
  const { signal } = (page = new AbortController());
  const number = Number(address.get("play") ?? address.get("follow"));
  try {
    const lobby = await post("lobby");
    if (signal.aborted) return;
    if (number) new Desk(lobby, number, address.has("play") ? rememberedId(number) : null).run(signal);
    else showLobby(lobby, signal);
  } catch (error) {
    fill(document.body, topBar("#"), h("main.page", problem(error.message)));
  }
});
