// The browser half: a status bar, and the panel in a frame. A throw in here would stop DSH's whole UI from loading,
// so setting up is guarded as a whole, and each view has an error boundary.
window.__ModuleLoader__.load({
  id: 'dsh-remora',
  factory(require) {
    const report = error => console.error('remora:', error)
    const POLL_MS = 3000
    const TEXTS = {
      memory: ['Memory', '记忆'],
      open: ['Open the memory panel', '打开记忆面板'],
      close: ['Close', '关闭'],
      on: ['On', '已开启'],
      off: ['Off', '已关闭'],
      captureOnly: ['Capture only', '仅记录'],
      recallOnly: ['Recall only', '仅召回'],
      toggle: ['Memory for this conversation', '本次对话的记忆'],
      turnOff: ['Turn off here', '在本对话中关闭'],
      recalled: ['# recalled', '召回 # 条'],
      toReview: ['# to review', '# 项待审'],
      down: ['Memory is unavailable. It catches up later.', '记忆暂时不可用，恢复后会补上。'],
      settings: ['The settings file is invalid', '配置文件无效'],
      requests: ['Capture or recall is failing', '记录或召回出错'],
      model: ['The language model is failing', '语言模型调用失败'],
      embedding: ['Search by meaning is unavailable', '语义搜索不可用'],
      server: ['The team server is away. What is said waits here.', '团队服务器暂时连不上，对话会先保存在本机。'],
      token: ['The team server refuses the token: remora login', '团队服务器不接受令牌，请运行 remora login'],
      rejected: ['The team server rejected a write: remora outbox', '团队服务器拒绝了写入，请运行 remora outbox'],
      offer: ['The server knows this repository: remora link #', '服务器上已有此仓库的记忆，可运行 remora link #'],
      jobs: ['Background work has failed', '有后台工作失败'],
    }
    const STYLE = `
      .remora-bar { display: flex; flex-wrap: wrap; align-items: center; gap: 2px; box-sizing: border-box; width: 100%;
        max-width: var(--dsh-composer-card-max-width, 780px); margin: 0 auto; padding: 0 8px; font-size: 12px; line-height: 22px }
      .remora-bar button, .remora-overlay header button { display: inline-flex; align-items: center; gap: 6px; padding: 0 7px;
        border: 0; border-radius: 6px; background: none; color: var(--dsw-alias-label-secondary); font: inherit; cursor: pointer }
      .remora-bar button:hover, .remora-overlay header button:hover { background: #8882 }
      .remora-bar [role=switch]::before { content: ''; width: 7px; height: 7px; border-radius: 50%; background: #999 }
      .remora-bar [aria-checked=true]::before { background: #1fa39b }
      .remora-bar .remora-name { color: var(--dsw-alias-label-primary); font-weight: 500 }
      .remora-bar .remora-warning { color: var(--dsw-alias-state-error-primary); text-align: left }
      .remora-frame { display: block; width: 100%; height: clamp(360px, 100vh - 130px, 720px); border: 0; color-scheme: inherit }
      .remora-overlay { pointer-events: auto; width: min(1120px, 94vw); height: min(820px, 92vh); max-width: none; max-height: none;
        margin: auto; padding: 0; overflow: hidden; border: 1px solid var(--dsw-alias-border-l2); border-radius: 16px;
        background: var(--dsw-alias-bg-base); box-shadow: 0 16px 56px #0004 }
      .remora-overlay::backdrop { background: #0006 }
      .remora-overlay header { display: flex; justify-content: flex-end; height: 36px; box-sizing: border-box; padding: 5px 10px;
        border-bottom: 1px solid var(--dsw-alias-border-l2); font-size: 13px }
      .remora-overlay .remora-frame { height: calc(100% - 36px) }`

    function mount(ctx) {
      const { Component, createElement: h, useEffect, useRef, useState, useSyncExternalStore } = require('react')
      const listeners = new Set()
      const changed = () => listeners.forEach(listener => listener())
      const subscribe = listener => (listeners.add(listener), () => listeners.delete(listener))
      const useValue = read => useSyncExternalStore(subscribe, read)
      const language = () => (ctx.locale.getLocale().active === 'zh' ? 'zh' : 'en')
      const say = (key, count) => (TEXTS[key] ?? TEXTS.requests)[Number(language() === 'zh')].replace('#', count)
      // The conversation on screen, and the view that the overlay shows.
      let here = {}
      let opened
      const open = view => ((opened = view), changed())

      function Frame({ path = 'overview', query, onClose }) {
        const [place] = useState(here)
        const frame = useRef()
        useEffect(() => frame.current.addEventListener('remora-close', () => onClose?.()), [])
        const lang = useValue(language)
        const theme = useValue(() => ctx.theme.getTheme().active.colorScheme)
        const zone = Intl.DateTimeFormat().resolvedOptions().timeZone
        const src = `remora/${path}?${new URLSearchParams({ ...place, ...query, lang, theme, zone, embed: 1 })}`
        return h('iframe', { ref: frame, src, title: 'Remora', className: 'remora-frame', style: { colorScheme: theme } })
      }

      function Overlay() {
        const view = useValue(() => opened)
        if (!view) return null
        const onClose = () => open(undefined)
        const onClick = event => event.target === event.currentTarget && onClose()
        return h('dialog', { className: 'remora-overlay', 'aria-label': say('memory'), ref: showModal, onClose, onClick },
          h('header', null, h('button', { type: 'button', onClick: onClose }, say('close'))),
          h(Frame, { ...view, onClose }))
      }

      const showModal = dialog => void (dialog && !dialog.open && dialog.showModal())

      function Bar({ sessionId: session, useSessions }) {
        const workspace = useSessions(list => list.byId[session]?.cwd)
        const [state, setState] = useState()
        const [notice, setNotice] = useState()
        const asked = useRef(0)
        useValue(language)
        const ask = async typed => {
          const turn = ++asked.current
          const request = { method: 'POST', headers: { 'x-remora-panel': '1' } }
          const reply = await fetch('remora/bar', { ...request, body: JSON.stringify({ session, workspace, typed }) })
            .then(response => response.json())
            .catch(() => ({ trouble: 'down' }))
          if (typed || !reply.trouble) setNotice(reply.notice)
          if (turn !== asked.current) return
          here = { chat: session, ...(reply.project && { project: reply.project }) }
          setState(reply)
        }
        useEffect(() => {
          let timer
          let gone = false
          const poll = async () => {
            if (!document.hidden) await ask()
            if (!gone) timer = setTimeout(poll, POLL_MS)
          }
          setState(undefined)
          setNotice(undefined)
          poll()
          return () => ((gone = true), asked.current++, clearTimeout(timer))
        }, [session, workspace])
        if (!state) return null

        const button = (text, onClick, more) => h('button', { type: 'button', onClick, ...more }, text)
        const link = (text, path, more, query) => button(text, () => open({ path, query }), more)
        const flip = on => () => ask((language() === 'zh' ? ['关', '开'] : ['off', 'on'])[Number(on)])
        const { capture, recall, recalled, to_review: toReview, trouble, offer } = state
        const known = !['down', 'settings'].includes(trouble) && capture !== undefined
        const on = capture || recall
        const mode = capture && recall ? 'on' : capture ? 'captureOnly' : recall ? 'recallOnly' : 'off'
        const warning = notice ?? (trouble ? say(trouble) : offer && say('offer', offer))
        return h('div', { className: 'remora-bar' },
          link(say('memory'), 'overview', { className: 'remora-name', title: say('open') }),
          known && button(say(mode), flip(!on), { role: 'switch', 'aria-checked': on, 'aria-label': say('toggle') }),
          known && recalled !== null && link(say('recalled', recalled), 'recalled', {}, { session }),
          toReview > 0 && link(say('toReview', toReview), 'review'),
          warning && h('span', { role: 'status' }, link(warning, 'overview', { className: 'remora-warning' })),
          !known && !notice && button(say('turnOff'), flip(false)))
      }

      class Boundary extends Component {
        state = { failed: false }
        static getDerivedStateFromError = () => ({ failed: true })
        componentDidCatch = report
        render = () => (this.state.failed ? null : this.props.children)
      }

      const put = (options, View) =>
        ctx.slots.inject(options.name, () => {
          try {
            return ctx.slots.register(options, props => h(Boundary, null, h(View, props)))
          } catch (error) {
            report(error)
            return () => {}
          }
        })
      ctx.effect(() => {
        const style = document.head.appendChild(Object.assign(document.createElement('style'), { textContent: STYLE }))
        return () => style.remove()
      })
      ctx.on('locale/change', changed)
      ctx.on('theme/change', changed)
      put({ name: 'settings.section', id: 'remora', order: 50, label: () => say('memory') }, ({ close }) => h(Frame, { onClose: close }))
      put({ name: 'plugins.bundle.config', key: 'dsh-remora' }, ({ view }) => (view === 'page' ? h(Frame) : null))
      put({ name: 'conversation.input.dock', id: 'remora' }, Bar)
      put({ name: 'shell.overlay', id: 'remora' }, Overlay)
    }

    const guarded = ctx => {
      try {
        mount(ctx)
      } catch (error) {
        report(error)
      }
    }
    // Asked for here, not in `inject`: DSH would wait for ever for a service that a later version has dropped.
    return { apply: ctx => void ctx.inject(['slots', 'locale', 'theme'], guarded) }
  },
})
