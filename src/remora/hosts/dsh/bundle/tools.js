// The service's agent tools, as DSH tools.
import { Refusal, describe, within } from './service.js'

const TIMEOUT_MS = 60_000
const DELIVERY_MS = 10_000
const OUTPUT = {
  schema: {
    type: 'object',
    properties: { text: { type: 'string' }, data: { type: 'object' } },
    required: ['text', 'data'],
  },
  render: (_, value) => [{ type: 'text', text: value.text }],
}

export function registerTools(ctx, memory) {
  for (const { name, tool } of memory.service.catalog.operations) {
    if (!tool) continue
    ctx.tools.register({
      name: tool.name,
      description: tool.description,
      parameters: tool.parameters,
      timeoutMs: TIMEOUT_MS,
      output: OUTPUT,
      execute: (args, exec) => relay(memory, name, args, exec),
    })
  }
}

async function relay({ service, outbox, conversations }, operation, args, { agent, signal }) {
  if (!agent) throw new Error('Memory tools work only inside a conversation.')
  const { identity } = conversations.of(agent.session)
  try {
    // The service checks an agent's write against the user's own words, so those must arrive first.
    if (!(await within(DELIVERY_MS, outbox.flush(), signal))) throw new Error('the service does not answer')
    return await service.call(`${operation}?rendered=1`, { ...args, ...identity }, signal)
  } catch (error) {
    if (error instanceof Refusal && error.final) throw error
    throw new Error(`Memory is unavailable (${describe(error)}). Carry on without it.`)
  }
}
