// Written by `shellguard install opencode`, and removed by `shellguard uninstall opencode`.
// It passes events to `shellguard hook opencode`. If that is gone or fails, tools run as they would have.
import { execFile } from "node:child_process"
import { existsSync } from "node:fs"

const setup = {}

function hook(payload) {
  return new Promise((resolve) => {
    const child = execFile(setup.program, ["hook", "opencode"], { timeout: setup.seconds * 1000 }, (_, reply) => {
      try {
        resolve(JSON.parse(reply))
      } catch {
        resolve({})
      }
    })
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).catch(() => ({}))
}

export const Shellguard = async ({ client, directory }) => {
  const parents = new Map()
  const open = new Set()
  // A subagent has a session of its own, but its work belongs to the user's.
  const root = (session) => (parents.has(session) ? root(parents.get(session)) : session)
  const send = (name, session, fields) =>
    hook({
      hook_event_name: name,
      cwd: directory,
      session_id: root(session),
      agent_id: parents.has(session) ? session : "",
      ...fields,
    }).then((reply) => {
      const body = { message: reply.toast, variant: "warning", duration: 20000 }
      if (reply.toast) client?.tui?.showToast({ body }).catch(() => {})
      return reply
    })
  const call = (input, args) => ({ tool_name: input.tool, tool_use_id: input.callID, tool_input: args })

  return {
    config: async (config) => {
      if (setup.shell && existsSync(setup.shell)) config.shell ??= setup.shell
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) {
        Object.assign(output.env, { SHELLGUARD_AGENT: "opencode", SHELLGUARD_SESSION: root(input.sessionID) })
      }
      if (setup.shims && existsSync(setup.shims)) output.env.PATH = `${setup.shims}:${output.env.PATH ?? process.env.PATH}`
      const [library, sessions] = setup.preload ?? []
      // The address exists only while a call that needs the library is open.
      const address = library && input.sessionID && sessions + root(input.sessionID)
      if (address && existsSync(address) && existsSync(library)) {
        const others = output.env.LD_PRELOAD ?? process.env.LD_PRELOAD
        Object.assign(output.env, { LD_PRELOAD: others ? `${others}:${library}` : library, SHELLGUARD_TOUCHES: address })
      }
    },
    "chat.message": async (input, output) => {
      const prompt = output.parts.find((part) => part.type === "text" && !part.synthetic)?.text
      const { context } = await send("chat.message", input.sessionID, { prompt })
      if (!context) return
      const id = `${output.parts.at(-1)?.id ?? "prt_"}shellguard`
      const part = { id, sessionID: input.sessionID, messageID: output.message.id, type: "text", synthetic: true }
      output.parts.push({ ...part, text: context })
    },
    "tool.execute.before": async (input, output) => {
      if (!setup.tools.includes(input.tool)) return
      open.add(input.callID)
      const { decision, reason } = await send("tool.execute.before", input.sessionID, call(input, output.args))
      if (decision === "deny") throw new Error(reason)
    },
    "tool.execute.after": async (input, output) => {
      if (!open.delete(input.callID)) return
      const fields = { ...call(input, input.args), exit: output?.metadata?.exit }
      const { context } = await send("tool.execute.after", input.sessionID, fields)
      if (context && output) output.output += `\n\n${context}`
    },
    event: async ({ event }) => {
      const { info, part, sessionID } = event.properties ?? {}
      if (event.type === "session.created" && info?.parentID) parents.set(info.id, info.parentID)
      if (event.type === "session.idle") await send("session.idle", sessionID)
      if (part?.state?.status === "error" && open.delete(part.callID)) {
        await send("tool.error", part.sessionID, call(part, part.state.input))
      }
    },
  }
}
