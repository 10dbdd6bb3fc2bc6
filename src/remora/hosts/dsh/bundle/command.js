// `/memory [capture|recall] [on|off] [project]`, in any order, in English or Chinese.
import { randomUUID } from 'node:crypto'
import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Refusal, describe } from './service.js'
import { say } from './wording.js'

const TIMEOUT_MS = 5000
const WORDS = {
  on: /\bon\b|开启|打开|启用|开/g,
  off: /\boff\b|关闭|关掉|停用|暂停|关/g,
  capture: /\bcapture\b|记录|保存/g,
  recall: /\brecall\b|召回|回忆/g,
  project: /\bproject\b|本?项目/g,
  state: /\bstatus\b|状态/g,
}

/** The fields of a `switch` request, or nothing if a word is unknown or contradicts another. */
export function parse(typed) {
  const has = {}
  let rest = typed.normalize('NFKC').toLowerCase()
  for (const [word, pattern] of Object.entries(WORDS)) {
    rest = rest.replace(pattern, () => {
      has[word] = true
      return ' '
    })
  }
  if (rest.trim() || (has.on && has.off)) return undefined
  const level = has.project ? 'project' : 'session'
  if (!has.on && !has.off) return { level }
  const named = ['capture', 'recall'].filter(part => has[part])
  return { level, ...Object.fromEntries((named.length ? named : ['capture', 'recall']).map(part => [part, !has.off])) }
}

export function registerCommand(ctx, memory) {
  ctx.commands.register({
    name: 'memory',
    description: 'Show or switch long-term memory · 查看或开关长期记忆',
    input: { hint: '[capture|recall] [on|off] [project]' },
    handler: ({ agent, rawInput }) => run(memory, agent.session, rawInput),
  })
}

export async function run({ service, conversations }, session, typed) {
  const failed = (key, error) => ({ kind: 'error', text: say(key, error && describe(error), typed) })
  const change = parse(typed)
  if (!change) return failed('usage')
  const request = { ...change, ...conversations.of(session).identity }
  const at = Date.now()
  try {
    const { text } = await service.call('switch?rendered=1', request, AbortSignal.timeout(TIMEOUT_MS))
    return { kind: 'success', text }
  } catch (error) {
    if (change.capture !== false && change.recall !== false) return failed('unchanged', error)
    if (error instanceof Refusal && error.status < 500 && error.final) return failed('stillOn', error)
    try {
      leaveForService(service.home, { ...request, at })
      return failed('deferred', error)
    } catch (diskError) {
      return failed('stillOn', diskError)
    }
  }
}

/** The service obeys these files before it reads any archive, even if this DSH has long since exited. */
function leaveForService(home, request) {
  const folder = join(home, 'switches')
  const stem = join(folder, `${request.at}-${randomUUID()}`)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  writeFileSync(`${stem}.tmp`, JSON.stringify(request), { mode: 0o600, flush: true })
  renameSync(`${stem}.tmp`, `${stem}.json`)
}
