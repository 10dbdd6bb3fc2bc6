// Connects DSH to the Remora service. This side only relays; the service decides what to keep and what to recall.
// A throw in a listener fails the user's turn and an unhandled rejection ends DSH, so every entry point catches.
import { fileURLToPath } from 'node:url'
import { registerCommand } from './command.js'
import { Conversations } from './conversations.js'
import { injectMemory } from './inject.js'
import { Lender } from './lender.js'
import { Outbox } from './outbox.js'
import { servePanel } from './panel.js'
import { Service, findHome, readJson, within } from './service.js'
import { registerTools } from './tools.js'
import { warn } from './wording.js'

export const name = 'dsh-remora'
export const inject = ['tools', 'systemPrompt']

const START_MS = 3000
const SHUTDOWN_MS = 1000

export async function apply(ctx, config) {
  const profile = ctx.get('profileContext')
  const missing = Object.entries({
    'tools.register': ctx.tools.register,
    'systemPrompt.section': ctx.systemPrompt.section,
    'systemPrompt.context': ctx.systemPrompt.context,
    'profileContext.home': profile?.home,
  }).flatMap(([api, present]) => (present ? [] : [api]))
  if (missing.length) return warn('unsupported', missing.join(', '))

  const service = new Service(findHome(config))
  const lender = new Lender(service)
  const hello = {
    dsh_home: profile.home,
    profile: profile.name,
    version: readJson(fileURLToPath(new URL('package.json', import.meta.url))).version,
    started_at: new Date().toISOString(),
  }
  const outbox = new Outbox(service, hello, reply => {
    lender.want(reply.lend_model)
    service.reportModel(reply.model_warning)
    if (reply.news) console.error(`remora: ${reply.news}`)
  })
  const memory = { service, outbox, conversations: new Conversations() }

  ctx.on('session/event', (session, event) => {
    try {
      memory.conversations.observe(session, event)
      outbox.add(session.header, event)
    } catch (error) {
      service.reportOutage(error)
    }
  })
  ctx.on('session/disposed', session => memory.conversations.drop(session))
  ctx.effect(() => async () => {
    await within(SHUTDOWN_MS, outbox.flush())
    service.close()
  })
  injectMemory(ctx, memory)
  ctx.inject(['llm', 'agentDefaultModel'], child => lender.attach(child))
  ctx.inject(['commands'], child => registerCommand(child, memory))
  ctx.inject(['webServer', 'connection'], child => servePanel(child, memory))

  // Without a catalog Remora has never run in this home, and lists its tools when it first does.
  if (service.catalog) registerTools(ctx, memory)
  else service.onCatalog = () => registerTools(ctx, memory)
  // In `dsh headless` the only message comes at once, and would miss a service that is still starting.
  await within(START_MS, outbox.flush())
}
