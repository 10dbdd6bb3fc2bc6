// Lets a test type a slash command, which DSH's SDK protocol has no call for.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const inject = ['agents', 'commands']

export async function apply(ctx, { portFile }) {
  const server = createServer(async (request, response) => {
    const { session, line } = await json(request)
    const run = await ctx.commands.execute(ctx.agents.get(session), line, [], new AbortController().signal).catch(String)
    response.end(JSON.stringify(run?.result ?? { kind: 'thrown', text: run }))
  })
  await new Promise(done => server.listen(0, '127.0.0.1', done).unref())
  writeFileSync(portFile, String(server.address().port))
}
