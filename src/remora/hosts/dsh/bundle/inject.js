// The three things put in front of the model: fixed guidance, the brief, and recall after a user's message.
import { randomUUID } from 'node:crypto'
import { textOf } from './conversations.js'
import { within } from './service.js'

const DEFAULT_DEADLINE_MS = 2000
const LONGEST_DEADLINE_MS = 3000
// The service must finish early enough for its reply to arrive.
const REPLY_MS = 100

export function injectMemory(ctx, memory) {
  const { service, conversations } = memory
  let guidance
  // Read once: a section that changes costs the provider's prompt cache.
  const section = () => (guidance ??= service.catalog?.guidance) ?? ''
  ctx.systemPrompt.section({ name: 'plugin:remora', order: 210, interpolate: false, text: section })
  ctx.systemPrompt.context({
    name: 'plugin:remora',
    order: 300,
    interpolate: false,
    // Keeps notes and rules in the `minimal` preset, which drops other contexts.
    required: true,
    // DSH reads this again after `agent/pre-step`, so a brief fetched there is in the same request.
    text: ({ agent } = {}) => (agent?.session?.header ? conversations.of(agent.session).brief : ''),
  })

  ctx.on('agent/pre-step', async (step, next) => {
    // DSH's own listeners go first, as one of them may compact the conversation.
    const decision = await next()
    try {
      if (decision.kind !== 'enter' || step.agent.session.header.origin === 'subagent') return decision
      const text = await prepare(memory, step, decision.messages.filter(message => message.source.kind === 'user'))
      if (!text) return decision
      const source = { kind: 'plugin:dsh-remora', form: 'recall' }
      const note = { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source }
      return { ...decision, messages: [...decision.messages, note] }
    } catch (error) {
      service.reportOutage(error)
      return decision
    }
  })
}

/** Refreshes the brief once a turn, and returns what to recall for `said` and a waiting answer, within one deadline. */
async function prepare({ service, outbox, conversations }, { agent, turn, signal: stopped }, said) {
  const conversation = conversations.of(agent.session)
  conversation.zone = said.at(-1)?.source.clientTimeZone ?? conversation.zone
  const query = said.map(textOf).join('\n').trim()
  const newTurn = conversation.briefedTurn !== turn
  const awaitsAnswer = () => service.catalog?.answer_first_prompt && !conversation.firstAnswerOver
  if (!conversation.workspace || !(query || newTurn || awaitsAnswer())) return ''
  conversation.briefedTurn = turn

  // The user may have changed the deadline.
  service.readCatalog()
  const allowed = Math.min(service.catalog?.recall_deadline_ms ?? DEFAULT_DEADLINE_MS, LONGEST_DEADLINE_MS)
  const deadline = Date.now() + allowed
  // Not AbortSignal.timeout: inside AbortSignal.any, some versions of Node collect it before it fires.
  const expiry = new AbortController()
  setTimeout(() => expiry.abort(), allowed).unref()
  const signal = AbortSignal.any([stopped, expiry.signal])
  const ask = async (operation, fields) => {
    const { text, waiting } = await service.call(operation, () => ({ ...fields?.(), ...conversation.identity }), signal)
    if (typeof text !== 'string') throw new Error(`${operation} returned no text`)
    if (waiting === false) conversation.firstAnswerOver = true
    return text
  }

  // Recall depends on the service knowing of a compaction, but a backlog must not use up the whole deadline.
  await within(allowed / 2, outbox.flush(), signal)
  const remaining = () => Math.max(deadline - Date.now() - REPLY_MS, 1)
  let failure
  const note = error => void (failure ??= error)
  // The brief goes first, so that recall does not repeat it.
  if (newTurn) conversation.brief = (await ask('brief').catch(note)) ?? conversation.brief
  const fields = () => ({ query, previous: conversation.previous, deadline_ms: remaining() })
  const recalled = query && (await ask('recall', fields).catch(note))
  // The service answers the first prompt in the background, so a later step collects it.
  const answered = awaitsAnswer() && (await ask('first_answer', () => ({ query })).catch(note))
  if (!failure) service.reportRecovery()
  else if (!stopped.aborted) service.reportOutage(failure)
  return [recalled, answered].filter(Boolean).join('\n')
}
