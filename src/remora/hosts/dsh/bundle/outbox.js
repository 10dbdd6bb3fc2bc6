// Session events on their way to the service, in order. Whatever is dropped here, the service finds in DSH's archive.
import { Refusal } from './service.js'

const QUEUE_CHARACTERS = 8_000_000
const BATCH_CHARACTERS = 500_000
const BATCH_EVENTS = 1000
const TIMEOUT_MS = 15_000
const LONGEST_PAUSE_MS = 60_000

const blocksOf = (message, ...types) => message.content.filter(block => types.includes(block.type))

/** The part of an event's data that the service reads. Reasoning and tool output never leave DSH. */
function essence({ type, data }) {
  switch (type) {
    case 'user/message':
      return data.source.kind === 'user' && data
    case 'assistant/message':
    case 'tool/result': {
      const content = type === 'tool/result' ? blocksOf(data.message, 'image', 'file') : blocksOf(data.message, 'text')
      return content.length > 0 && { message: { id: data.message.id, content } }
    }
    case 'session/title':
      return { title: data.title }
    case 'compaction/summary':
      return {}
  }
}

export class Outbox {
  #queue = []
  #characters = 0
  #greeted = false
  #failures = 0
  #sending
  #retry

  /** `onReply` is told what the service says of the language model. */
  constructor(service, hello, onReply) {
    this.onReply = onReply
    this.service = service
    this.hello = hello
  }

  add(header, event) {
    const data = header.origin !== 'subagent' && essence(event)
    if (!data) return
    const size = JSON.stringify(data).length
    this.#queue.push({ header, event: { type: event.type, seq: event.seq, time: event.time, data }, size })
    this.#characters += size
    while (this.#characters > QUEUE_CHARACTERS) this.#characters -= this.#queue.shift().size
    this.flush()
  }

  /** Resolves to true once everything added so far is delivered, or to false when an attempt fails. */
  flush() {
    return (this.#sending ??= Promise.resolve().then(() => this.#drain()))
  }

  async #drain() {
    clearTimeout(this.#retry)
    try {
      if (!this.#greeted) this.service.keepAwake((await this.#send('dsh_hello', this.hello))?.heartbeat_ms)
      this.#greeted = true
      while (this.#queue.length) {
        const batch = this.#nextBatch()
        const events = batch.map(item => item.event)
        await this.#send('dsh_events', { header: batch[0].header, events, dsh_home: this.hello.dsh_home })
        while (batch.includes(this.#queue[0])) this.#characters -= this.#queue.shift().size
      }
      this.#failures = 0
      return true
    } catch (error) {
      this.service.reportOutage(error)
      const pause = Math.min(1000 * 2 ** this.#failures++, LONGEST_PAUSE_MS)
      if (!this.service.closed) this.#retry = setTimeout(() => this.flush(), pause).unref()
      return false
    } finally {
      this.#sending = undefined
    }
  }

  #nextBatch() {
    const [first] = this.#queue
    let size = 0
    const end = this.#queue.findIndex(
      item => item !== first && (item.header.id !== first.header.id || (size += item.size) > BATCH_CHARACTERS),
    )
    return this.#queue.slice(0, Math.min(end < 0 ? Infinity : end, BATCH_EVENTS))
  }

  async #send(operation, body) {
    try {
      const reply = await this.service.call(operation, body, AbortSignal.timeout(TIMEOUT_MS))
      this.onReply?.(reply)
      return reply
    } catch (error) {
      if (!(error instanceof Refusal && error.final)) throw error
      // Sending it again would only hold up what follows.
      this.service.reportOutage(error)
    }
  }
}
