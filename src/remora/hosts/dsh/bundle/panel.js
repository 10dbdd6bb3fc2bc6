// The web profile's route to the panel. DSH's guard decides who gets in; the key that is added here stays here.
import { pipeline } from 'node:stream/promises'
import { json } from 'node:stream/consumers'
import { run } from './command.js'
import { describe } from './service.js'
import { say } from './wording.js'

const ROUTE = '/remora'
const START_MS = 20_000
const GLANCE_MS = 4000
// DSH's own cookie is none of the service's business.
const PASSED_ON = ['accept-language', 'content-length', 'content-type', 'x-remora-panel']
const OWN_HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'",
  'x-content-type-options': 'nosniff',
}

export function servePanel(ctx, memory) {
  const handler = (request, response) =>
    answer(ctx, memory, request, response).catch(error => {
      if (response.headersSent) return void response.destroy()
      const text = say('outage', describe(error), /[?&]lang=zh/.test(request.url) ? '中' : '')
      response.writeHead(503, { ...OWN_HEADERS, 'content-type': 'text/plain; charset=utf-8' }).end(text)
    })
  ctx.effect(() => ctx.webServer.register({ kind: 'prefix', path: ROUTE, handler }))
}

async function answer(ctx, memory, request, response) {
  const refusal = ctx.connection.requestRejection(request)
  if (refusal) return void response.writeHead(refusal).end()
  const { pathname, search } = new URL(request.url, 'http://dsh')
  if (!pathname.startsWith(`${ROUTE}/`)) return void response.writeHead(404).end()
  const path = pathname.slice(ROUTE.length + 1)
  if (path !== 'bar') return forward(memory.service, path + search, request, response)
  if (request.method !== 'POST' || request.headers['x-remora-panel'] !== '1') return void response.writeHead(403).end()
  const state = await bar(memory, await json(request))
  response.writeHead(200, { ...OWN_HEADERS, 'content-type': 'application/json' }).end(JSON.stringify(state))
}

async function forward(service, path, request, response) {
  await service.call('service/ping', {}, AbortSignal.timeout(START_MS))
  const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => PASSED_ON.includes(name)))
  const reply = await service.toPanel(path, { method: request.method, headers }, request)
  await pipeline(reply, response.writeHead(reply.statusCode, reply.headers))
}

/** What the status bar shows, after switching if `typed` asks for that. Looking never starts the service. */
async function bar(memory, { session, workspace, typed }) {
  // The same path as `/memory off`, which holds even while the service is down.
  const switched = typed && (await run(memory, { header: { id: session, cwd: workspace } }, typed))
  const notice = switched?.kind === 'error' ? switched.text : undefined
  try {
    const options = { method: 'POST', headers: { 'x-remora-panel': '1' }, signal: AbortSignal.timeout(GLANCE_MS) }
    const reply = await memory.service.toPanel('do/glance', options, [JSON.stringify({ session, workspace })])
    return { ...((await json(reply)).data ?? { trouble: 'requests' }), notice }
  } catch {
    return { trouble: 'down', notice }
  }
}
