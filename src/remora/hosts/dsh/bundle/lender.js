// Runs the service's queries on DSH's own model, once the user has picked that. It never starts the service.
import { within } from './service.js'

const WAIT_MS = 40_000
const ANSWER_MS = 170_000
const POST_MS = 5000
const FAREWELL_MS = 500

export class Lender {
  #ctx
  #wanted = false
  #waiting = false
  #running = new Map()

  constructor(service) {
    this.service = service
  }

  attach(ctx) {
    this.#ctx = ctx
    ctx.effect(() => async () => {
      this.#ctx = undefined
      for (const stop of this.#running.keys()) stop.abort('DSH_CLOSED')
      await within(FAREWELL_MS, Promise.all(this.#running.values()))
    })
    this.want(this.#wanted)
  }

  want(wanted) {
    this.#wanted = wanted
    if (wanted && this.#ctx && !this.#waiting) this.#serve()
  }

  async #serve() {
    this.#waiting = true
    try {
      while (this.#wanted && this.#ctx) {
        const { lend_model, work } = await this.service.aside('dsh_model_wait', {}, WAIT_MS)
        this.#wanted = lend_model
        const query = work && this.#ctx && (await this.service.aside('dsh_model_take', {}, POST_MS))
        if (query?.id) this.#start(query)
      }
    } catch {
      // The service has gone, which the outbox reports. Its next reply starts this again.
    } finally {
      this.#waiting = false
    }
  }

  #start(query) {
    const stop = new AbortController()
    const timer = setTimeout(() => stop.abort('TIMEOUT'), ANSWER_MS).unref()
    const done = ask(this.#ctx, query, stop.signal)
      .catch(error => ({ failure: { code: String(error?.code ?? error?.name ?? 'ERROR') } }))
      .then(answer => (answer.failure && stop.signal.aborted ? { failure: { code: stop.signal.reason } } : answer))
      .then(answer => this.service.aside('dsh_model_answer', { id: query.id, ...answer }, POST_MS, { hold: true }))
      .catch(() => {})
      .finally(() => {
        clearTimeout(timer)
        this.#running.delete(stop)
      })
    this.#running.set(stop, done)
  }
}

async function ask({ llm, agentDefaultModel }, { system, text, max_tokens: maxTokens }, signal) {
  const { provider, model } = agentDefaultModel.currentSelection()
  // DSH's default is high effort, which would multiply the cost.
  const efforts = (await llm.resolveModelInfo(provider, model, signal)).reasoning?.efforts?.map(each => each.id) ?? []
  const reasoningEffort = ['off', 'none', 'minimal', 'low'].find(effort => efforts.includes(effort))
  const messages = [{ role: 'user', content: [{ type: 'text', text }] }]
  const answer = { model: `${provider}/${model}`, text: '' }
  for await (const chunk of llm.stream({ provider, model, system, messages, maxTokens, reasoningEffort, signal })) {
    if (chunk.type === 'text-delta') answer.text += chunk.text
    if (chunk.type === 'usage') answer.tokens = tokensOf(chunk.usage)
    if (chunk.type !== 'finish') continue
    const { kind, failure } = chunk.reason
    answer.cut_off = kind === 'max-tokens'
    // An empty answer is the model's failing, not the provider's.
    if (kind !== 'stop' && !answer.cut_off && failure?.code !== 'EMPTY_RESPONSE') {
      answer.failure = { code: failure?.code ?? kind, status: failure?.status }
    }
  }
  return answer
}

/** DSH counts cached input apart from the rest. */
function tokensOf({ inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0, reasoningTokens }) {
  const input = inputTokens + cacheReadTokens + cacheWriteTokens
  return { input, output: outputTokens, cached: cacheReadTokens, reasoning: reasoningTokens }
}
