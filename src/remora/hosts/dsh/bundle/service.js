// Finding, starting and calling the Remora service.
import { spawn } from 'node:child_process'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { Agent, request } from 'node:http'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { warn } from './wording.js'

const START_TIMEOUT_MS = 60_000
const LONGEST_PAUSE_MS = 300_000
// An agent of our own takes no proxy from the environment.
const direct = new Agent()

export function readJson(path) {
  try {
    return JSON.parse(readFileSync(path, 'utf8'))
  } catch {
    return undefined
  }
}

function versionOf(path) {
  try {
    const { ino, mtimeMs, size } = statSync(path)
    return `${ino} ${mtimeMs} ${size}`
  } catch {
    return undefined
  }
}

export function findHome(config) {
  const installed = readJson(fileURLToPath(new URL('installed.json', import.meta.url)))
  const home = config?.home || process.env.REMORA_HOME || installed?.home || '~/.remora'
  return resolve(home.replace(/^~(?=$|[/\\])/, () => homedir()))
}

/** What `work` gives, or nothing once `ms` have passed or `signal` has aborted. */
export function within(ms, work, signal) {
  let stop, timer
  return new Promise((done, fail) => {
    stop = () => done()
    timer = setTimeout(stop, signal?.aborted ? 0 : ms)
    signal?.addEventListener('abort', stop)
    work.then(done, fail)
  }).finally(() => {
    clearTimeout(timer)
    signal?.removeEventListener('abort', stop)
  })
}

/** The service answered, with an error. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message ?? `HTTP ${status}`)
    this.status = status
  }

  /** Whether the same request would be turned away again. */
  get final() {
    return this.status !== 401 && this.status !== 503
  }
}

class NotRunning extends Error {}
class NotInstalled extends Error {}

export class Service {
  onCatalog
  closed = false
  #catalogVersion
  #heartbeat
  #starting
  #startError
  #attempts = 0
  #nextStart = 0
  #warned = false
  #modelWarned = false

  constructor(home) {
    this.home = home
    this.readCatalog()
  }

  /** Runs an operation, starting the service if need be. A function as `body` is called at the moment of sending. */
  async call(operation, body, signal) {
    try {
      return await this.#post(operation, body, signal)
    } catch (error) {
      // `remora start` replaces a service that hangs, and leaves one that was merely slow.
      if (signal.reason?.name === 'TimeoutError') this.#start().catch(failure => this.reportOutage(failure))
      // Only a request that certainly did not run is sent again.
      if (!(error instanceof NotRunning || error.code === 'ECONNREFUSED' || error.status === 401)) throw error
      await within(START_TIMEOUT_MS, this.#start(), signal)
      signal.throwIfAborted()
      return this.#post(operation, body, signal)
    }
  }

  /** The reply to a request for the panel, whose key is neither token and opens nothing else. Never starts the service. */
  async toPanel(path, options, body) {
    const { url, token } = this.#address('panel.json')
    const headers = { ...options.headers, authorization: `Bearer ${token}` }
    return new Promise((done, fail) => {
      const sent = request(`${url}/panel/host/${path}`, { ...options, headers, agent: direct }, done).on('error', fail)
      Readable.from(body).on('error', error => sent.destroy(error)).pipe(sent)
    })
  }

  reportOutage(error) {
    // A start still under way is no outage; whoever waits for it reports its failure.
    if (this.#warned || this.#starting || this.closed) return
    this.#warned = true
    warn(error instanceof NotInstalled ? 'absent' : 'outage', describe(error))
  }

  reportRecovery() {
    if (this.#warned) warn('recovered')
    this.#warned = false
  }

  /** A start can outlast the recall deadline, so the service must not leave while DSH is open. Never starts it. */
  keepAwake(everyMs) {
    const ping = () => this.#post('service/ping', {}, AbortSignal.timeout(everyMs)).catch(() => {})
    if (everyMs && !this.closed) this.#heartbeat = setInterval(ping, everyMs).unref()
  }

  /** For background work, which starts no service and, unless it is to `hold`, does not keep DSH from exiting. */
  aside(operation, body, timeoutMs, { hold = false } = {}) {
    return this.#post(operation, body, AbortSignal.timeout(timeoutMs), hold)
  }

  /** Says once that the language model cannot be used, and once that it can again. */
  reportModel(problem) {
    if (Boolean(problem) !== this.#modelWarned) warn(problem ? 'model' : 'modelRecovered', problem)
    this.#modelWarned = Boolean(problem)
  }

  close() {
    this.closed = true
    clearInterval(this.#heartbeat)
  }

  readCatalog() {
    const known = this.catalog
    const file = join(this.home, 'catalog.json')
    // It is large, and is asked for before every turn.
    const version = versionOf(file)
    const read = version !== this.#catalogVersion && readJson(file)
    if (!read) return
    this.catalog = read
    this.#catalogVersion = version
    if (!known && !this.closed) this.onCatalog?.()
  }

  #address(file) {
    const address = readJson(join(this.home, file))
    // After a kill the file stays, and another program may have taken the port.
    if (!address || !isAlive(address.pid)) throw new NotRunning('the service is not running')
    return address
  }

  async #post(operation, body, signal, hold = true) {
    const address = this.#address('agent.json')
    const fields = typeof body === 'function' ? body() : body
    const response = await new Promise((done, fail) => {
      const headers = { authorization: `Bearer ${address.token}`, 'content-type': 'application/json' }
      request(`${address.url}/v1/${operation}`, { method: 'POST', agent: direct, headers, signal }, done)
        .on('error', fail)
        .on('socket', socket => hold || socket.unref())
        .end(JSON.stringify(fields, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value)))
    })
    const reply = JSON.parse(await text(response))
    if (response.statusCode >= 400) throw new Refusal(response.statusCode, reply.error?.message)
    this.#attempts = 0
    if (!this.catalog) this.readCatalog()
    return reply
  }

  #start() {
    if (this.#starting) return this.#starting
    // A DSH that outlives `remora uninstall` must not bring the service back.
    if (this.closed || !existsSync(fileURLToPath(import.meta.url))) return Promise.reject(new NotInstalled('uninstalled'))
    if (Date.now() < this.#nextStart) return Promise.reject(this.#startError ?? new Error('the service keeps stopping'))
    this.readCatalog()
    this.#starting = launch(this.catalog?.command ?? ['remora'], this.home)
      .then(() => (this.#startError = undefined), error => Promise.reject((this.#startError = error)))
      .finally(() => {
        this.#nextStart = Date.now() + Math.min(1000 * 2 ** this.#attempts++, LONGEST_PAUSE_MS)
        this.#starting = undefined
      })
    return this.#starting
  }
}

export function describe(error) {
  return ['AbortError', 'TimeoutError'].includes(error.name) ? 'no answer in time' : error.message || error.name
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return error.code === 'EPERM'
  }
}

function launch([program, ...args], home) {
  return new Promise((done, fail) => {
    const timer = setTimeout(() => fail(new Error('"remora start" did not finish')), START_TIMEOUT_MS).unref()
    const child = spawn(program, [...args, 'start'], {
      // Not DSH's own folder, where a project's files could stand in for the program.
      cwd: existsSync(home) ? home : homedir(),
      env: { ...process.env, REMORA_HOME: home },
      stdio: ['ignore', 'ignore', 'pipe'],
      windowsHide: true,
      // On Windows a detached child's children would open a console window.
      detached: process.platform !== 'win32',
    })
    let cause = ''
    child.stderr?.setEncoding('utf8').on('data', part => (cause = (cause + part).slice(-1000))).unref()
    child
      .on('error', error => fail(error.code === 'ENOENT' ? new NotInstalled(`${program} was not found`) : error))
      .on('exit', status => status === 0 && done())
      .on('close', status => {
        clearTimeout(timer)
        fail(new Error(cause.trim().replace(/^remora: /, '') || `"remora start" failed with status ${status}`))
      })
      .unref()
  })
}
