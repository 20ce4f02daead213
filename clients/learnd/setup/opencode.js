// Written by `learnd setup`, which also updates and removes it.
// Passes OpenCode's events to `learnd hook`, and adds its answer to the conversation.
import { execFile } from "node:child_process";

const { program, env } = LAUNCHER;

export const Learnd = async ({ directory, client }) => {
  const started = new Set();
  // Resolves to the text to add, and to nothing on any failure.
  const ask = (session_id, hook_event_name, fields) =>
    new Promise((resolve) => {
      const options = { env: { ...process.env, ...env }, timeout: 2000 };
      const child = execFile(program, ["hook", "opencode"], options, (_, out) => resolve(out));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ session_id, hook_event_name, cwd: directory, ...fields }));
    })
      .then((out) => {
        const { systemMessage: message, hookSpecificOutput } = JSON.parse(out);
        if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
        return hookSpecificOutput?.additionalContext;
      })
      .catch(() => undefined);

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!parts.length) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const brief = started.has(sessionID) ? undefined : await ask(sessionID, "SessionStart");
      started.add(sessionID);
      const relevant = await ask(sessionID, "UserPromptSubmit", { prompt });
      const text = [brief, relevant].filter(Boolean).join("\n");
      if (!text) return;
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}l`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      if (!tool.startsWith("learnd_")) return;
      await ask(sessionID, "PreToolUse", { tool_name: tool, tool_input: args });
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      if (!result || !/^(read|grep|edit|multiedit|write|apply_patch|bash)$/.test(tool)) return;
      const fields = { tool_name: tool, tool_input: args, tool_response: result.output };
      const text = await ask(sessionID, "PostToolUse", fields);
      if (text) result.output += `\n\n${text}`;
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await ask(sessionID, "PreCompact");
    },
  };
};
