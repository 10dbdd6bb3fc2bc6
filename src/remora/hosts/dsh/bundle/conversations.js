// The little that the bundle keeps about each open conversation.

export const textOf = message => message.content.flatMap(block => (block.type === 'text' ? [block.text] : [])).join('')

export class Conversations {
  #open = new Map()

  /** A subagent works for the conversation that started it, under that conversation's switches. */
  of({ header }) {
    if (!this.#open.has(header.id)) {
      const id = (header.origin === 'subagent' && header.parentSession) || header.id
      this.#open.set(header.id, this.#open.get(id) ?? new Conversation(id, header.cwd))
    }
    return this.#open.get(header.id)
  }

  observe(session, { type, data }) {
    if (type !== 'user/message' || data.source.kind !== 'user') return
    const conversation = this.of(session)
    if (session.header.origin !== 'subagent') conversation.previous = textOf(data)
  }

  drop(session) {
    this.#open.delete(session?.id)
  }
}

class Conversation {
  brief = ''
  briefedTurn
  firstAnswerOver = false
  previous
  zone = Intl.DateTimeFormat().resolvedOptions().timeZone

  constructor(id, workspace) {
    this.id = id
    this.workspace = workspace
  }

  /** Goes last into a request, so that nothing the model passes can replace it. */
  get identity() {
    if (!this.workspace) throw new Error('this conversation has no workspace')
    return { workspace: this.workspace, session: this.id, agent: 'dsh', zone: this.zone }
  }
}
