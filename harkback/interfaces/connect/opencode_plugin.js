// Harkback's hooks for OpenCode. `harkback connect opencode` writes this file, and `disconnect`
// deletes it. It passes events to the command below, which decides everything else.
import { spawn } from "node:child_process";

const COMMAND = [];
const RECENT_MESSAGES = 4;
const MESSAGES_SEARCHED = 40;

/** Runs the hook, which keeps its own deadline and logs its own failures. */
function hook(event) {
  return new Promise((resolve, reject) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    const child = spawn(COMMAND[0], COMMAND.slice(1), options);
    let output = "";
    child.stdout.on("data", (data) => (output += data));
    child.on("error", reject).on("close", () => resolve(output));
    child.stdin.on("error", reject).end(JSON.stringify(event));
  }).then((output) => output && JSON.parse(output).context);
}

function typed(parts) {
  const texts = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
  return texts.map((part) => part.text).join("\n\n");
}

/** Returns the last prompts and final replies. */
function recent(messages) {
  return messages
    .map(({ info, parts }) => ({ role: info.role, text: info.summary === true ? "" : typed(parts) }))
    .filter(({ text }) => text)
    .filter(({ role }, n, all) => role === "user" || all[n + 1]?.role !== role)
    .slice(-RECENT_MESSAGES);
}

export const Harkback = async ({ client, directory }) => {
  const capturing = new Set();
  const compacted = new Set();

  // A failure goes to OpenCode's log, since a hook that throws would stop the prompt.
  const logged = (work) =>
    work.catch((error) =>
      client.app.log({ body: { service: "harkback", level: "error", message: String(error) } }),
    );

  async function read(id, query) {
    const request = { path: { id }, throwOnError: true };
    const [info, messages] = await Promise.all([
      client.session.get(request),
      client.session.messages({ ...request, query }),
    ]);
    return { info: info.data, messages: messages.data };
  }

  const send = (name, { info }, fields) =>
    hook({ hook_event_name: name, session_id: info.id, cwd: info.directory ?? directory, ...fields });

  async function addContext({ message, parts }) {
    const chat = await read(message.sessionID, { limit: MESSAGES_SEARCHED });
    const isNew = chat.messages.length === 0 && !chat.info.parentID;
    const contexts = await Promise.all([
      (compacted.delete(chat.info.id) || isNew) && send("session.started", chat),
      send("chat.message", chat, { prompt: typed(parts), recent: recent(chat.messages) }),
    ]);
    const text = contexts.filter(Boolean).join("\n\n");
    if (!text || parts.length === 0) return;
    // Parts are ordered by id. The model sees a synthetic one, and the user does not.
    const owner = { sessionID: message.sessionID, messageID: message.id };
    parts.push({ id: `${parts.at(-1).id}h`, ...owner, type: "text", text, synthetic: true });
  }

  function capture(name, id) {
    const done = logged(read(id).then((chat) => send(name, chat, { chat })));
    capturing.add(done);
    return done.finally(() => capturing.delete(done));
  }

  return {
    "chat.message": (_, output) => logged(addContext(output)),
    "experimental.session.compacting": ({ sessionID }) => capture("session.compacting", sessionID),
    async event({ event: { type, properties } }) {
      if (type === "session.compacted") compacted.add(properties.sessionID);
      if (type === "session.status" && properties.status.type === "idle")
        await capture("session.idle", properties.sessionID);
    },
    // `opencode run` exits as soon as its turn ends, and waits only for this.
    dispose: () => Promise.all(capturing),
  };
};
