// Links and searches swap the page in place. A form or button with `data-op` posts to that operation:
//   data-fields   fixed fields, as JSON            data-changes  send only the inputs that were changed
//   data-under    nest the inputs under this name  data-confirm  ask this first; on an input, if it was changed
//   data-done     say this afterwards              data-undo     offer this operation, with the same fields
//   data-then     go there; {id} is the reply's    data-stays    do not load the page again
//   data-result   have the reply rendered by this template, into the element whose id is data-into
//   data-reloads  load the page again even so      data-closes   close the drawer round it
//   data-download save the file that the operation writes, under this name
//   data-yes      the word that confirms, for a button without one
const GLANCE_MS = 20_000
const TOAST_MS = 8000

const $ = id => document.getElementById(id)
const page = () => $('app').dataset
let latestVisit = 0
let toastTimer
let underWay = 0

/** The root has `data-busy` until this script runs, and while a visit or an action is under way. */
const tracked = work => async (...given) => {
  document.documentElement.toggleAttribute('data-busy', ++underWay > 0)
  try {
    return await work(...given)
  } finally {
    document.documentElement.toggleAttribute('data-busy', --underWay > 0)
  }
}

async function fetchHtml(url) {
  const response = await fetch(url)
  return new DOMParser().parseFromString(await response.text(), 'text/html')
}

/** `again` is the same place with new content, so the drawers, the scroll and the focus stay. */
const visit = tracked(async (url, { again = false, remember = true } = {}) => {
  const turn = ++latestVisit
  const next = await fetchHtml(url).catch(() => toast(page().offline, { bad: true }))
  if (!next || turn !== latestVisit) return
  if (!next.getElementById('app')) return toast(page().offline, { bad: true })
  const focused = document.activeElement?.id
  if (again) {
    for (const { id } of document.querySelectorAll('details[open]')) next.getElementById(id)?.setAttribute('open', '')
  }
  const count = $('to-review-count')
  if (count) next.getElementById('to-review-count')?.replaceWith(count)
  $('app').replaceWith(next.getElementById('app'))
  document.title = next.title
  document.documentElement.lang = next.documentElement.lang
  document.documentElement.dataset.theme = next.documentElement.dataset.theme
  // Inside a host, the browser's Back button is the host's.
  if (!again && remember) history[window.parent === window ? 'pushState' : 'replaceState'](null, '', url)
  if (!again && focused !== 'more') scrollTo(0, 0)
  ;(document.querySelector('main [autofocus]') ?? $(focused) ?? $('main')).focus({ preventScroll: true })
  arrive()
})

const reload = () => visit(location.href, { again: true })

function arrive() {
  for (const place of document.querySelectorAll('[data-load]')) {
    fetchHtml(place.dataset.load)
      .then(part => place.replaceChildren(...part.body.childNodes), () => (place.textContent = page().offline))
      .finally(() => place.removeAttribute('aria-busy'))
  }
  glance()
}

/** Also keeps the service from leaving, and takes memory off the screen once the read lock closes. */
async function glance() {
  const project = new URLSearchParams(page().context).get('project')
  const turn = latestVisit
  const { data } = await post('do/glance', { project }).then(response => response.json(), () => ({}))
  // An answer about an earlier page must not load that page again over the present one.
  if (!data || turn !== latestVisit) return
  if (data.locked !== 'locked' in page()) return reload()
  const count = $('to-review-count')
  if (count) Object.assign(count, { textContent: data.to_review, hidden: !data.to_review })
}

async function post(path, body, query = '') {
  const response = await fetch(`${path}?${page().context}${query}`, {
    method: 'POST',
    headers: { 'x-remora-panel': '1' },
    body: body instanceof File ? body : JSON.stringify(body),
  }).catch(() => undefined)
  if (response?.ok) return response
  const refusal = await response?.json().catch(() => undefined)
  throw Object.assign(new Error(refusal?.error?.message ?? page().offline), { code: refusal?.error?.code })
}

function isChanged(input) {
  if (input.type === 'checkbox') return input.checked !== input.defaultChecked
  if (input.options) return input.selectedIndex !== Math.max([...input.options].findIndex(it => it.defaultSelected), 0)
  return input.value !== input.defaultValue
}

function valueOf({ type, checked, value, dataset }) {
  if (type === 'checkbox') return checked
  if ('list' in dataset) return value.split(dataset.list === 'lines' ? '\n' : /[,，、]/).map(it => it.trim()).filter(Boolean)
  if ('oneOfMany' in dataset) return value ? [value] : []
  return value || (dataset.blank ?? null)
}

const inputsOf = form => [...form.querySelectorAll('[name]:not([name=""], :disabled)')]

function fieldsOf(action, form) {
  const inputs = (form ? inputsOf(form) : []).filter(input => !('changes' in action) || isChanged(input))
  const typed = Object.fromEntries(inputs.map(input => [input.name, valueOf(input)]))
  return { ...(action.under ? { [action.under]: typed } : typed), ...JSON.parse(action.fields ?? '{}') }
}

const run = tracked(async (action, button, form) => {
  const question = action.confirm ?? (form && inputsOf(form).find(it => it.dataset.confirm && isChanged(it))?.dataset.confirm)
  if (button.ariaBusy || (question && !(await agrees(question, button)))) return
  const fields = fieldsOf(action, form)
  const file = form?.querySelector('[type=file]')?.files[0]
  const route = file ? 'upload' : action.download ? 'download' : 'do'
  button.ariaBusy = 'true'
  form?.querySelector('[role=alert]')?.remove()
  try {
    const response = await post(`${route}/${action.op}`, file ?? fields, action.result ? `&result=${action.result}` : '')
    if (action.download) return save(await response.blob(), action.download)
    await finish(action, fields, await response.json(), form)
  } catch (error) {
    if (['locked', 'bad_settings'].includes(error.code)) await reload()
    else if (form && !action.under) form.append(element('p', { className: 'notice bad', role: 'alert' }, error.message))
    else toast(error.message, { bad: true })
  } finally {
    button.ariaBusy = null
  }
})

async function finish(action, fields, { data, html }, form) {
  const result = html && new DOMParser().parseFromString(html, 'text/html').body
  if ('closes' in action) form.closest('details').open = false
  if (data.waiting === true) return reload().then(() => toast(page().waiting))
  if (action.then) await visit(action.then.replace('{id}', encodeURIComponent((data.page ?? data).id)))
  else if ('reloads' in action || !(result || 'stays' in action)) await reload()
  if (action.into === 'toast') toast(result.textContent)
  else if (result) $(action.into)?.replaceChildren(...result.childNodes)
  if (action.done) toast(action.done, { undo: action.undo && { op: action.undo, fields: JSON.stringify(fields) } })
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

function save(blob, name) {
  const href = URL.createObjectURL(blob)
  element('a', { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

function toast(text, { bad = false, undo } = {}) {
  const clear = () => $('toast').replaceChildren()
  const button = element('button', { type: 'button' }, undo ? page().undo : page().close)
  button.onclick = () => {
    clear()
    if (undo) run(undo, button)
  }
  $('toast').className = bad ? 'bad' : ''
  $('toast').replaceChildren(element('span', {}, text), ...(undo || bad ? [button] : []))
  clearTimeout(toastTimer)
  if (!bad) toastTimer = setTimeout(clear, undo || text.length > 30 ? TOAST_MS : TOAST_MS / 3)
}

function agrees(question, button) {
  const dialog = $('confirm')
  const yes = dialog.querySelector('[value=yes]')
  $('question').textContent = question
  yes.textContent = button.dataset.yes ?? button.textContent
  yes.classList.toggle('danger', button.classList.contains('danger'))
  dialog.returnValue = ''
  dialog.onclick = ({ target }) => void (target.matches('button') && dialog.close(target.value))
  dialog.showModal()
  return new Promise(done => (dialog.onclose = () => done(dialog.returnValue === 'yes')))
}

addEventListener('click', event => {
  const button = event.target.closest('button[type=button][data-op]')
  if (button) return run(button.dataset, button)
  const href = event.target.closest('a:not([download], .skip)')?.getAttribute('href')
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return
  event.preventDefault()
  visit(href)
})

addEventListener('submit', event => {
  event.preventDefault()
  const { target: form, submitter } = event
  if (form.dataset.op) return run((submitter.dataset.op ? submitter : form).dataset, submitter, form)
  const query = new URLSearchParams(page().context)
  for (const [name, value] of new FormData(form)) query.set(name, value)
  visit(`${form.getAttribute('action')}?${query}`)
})

addEventListener('change', ({ target }) => {
  // A date that is being typed changes with every digit.
  if ('submits' in target.dataset && (target.type !== 'date' || !target.value || target.value >= '1900')) {
    target.form.requestSubmit()
  }
})

addEventListener('input', ({ target: { form } }) => {
  form?.toggleAttribute('data-changed', inputsOf(form).some(isChanged))
  const repeat = form?.querySelector('[data-repeats]')
  repeat?.setCustomValidity(repeat.value === form.elements[repeat.dataset.repeats].value ? '' : repeat.dataset.differs)
})

addEventListener('reset', ({ target }) => target.removeAttribute('data-changed'))
addEventListener('popstate', () => visit(location.href, { remember: false }))
addEventListener('keydown', event => {
  if (event.key === 'Escape' && !$('confirm').open) window.frameElement?.dispatchEvent(new Event('remora-close'))
  if (event.key !== '/' || event.target.matches('input, textarea, select') || !$('query')) return
  event.preventDefault()
  $('query').focus()
})

setInterval(glance, GLANCE_MS)
tracked(arrive)()
