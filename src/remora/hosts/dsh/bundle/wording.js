// What the bundle must be able to say when the service cannot speak for itself: English, then Chinese.
const TEXTS = {
  outage: [
    cause => `Memory is unavailable (${cause}). DSH carries on, and Remora catches up later. Run "remora doctor".`,
    cause => `记忆暂时不可用（${cause}）。DSH 照常工作，Remora 恢复后会补上。可运行 "remora doctor" 检查。`,
  ],
  recovered: [() => 'Memory is working again.', () => '记忆已恢复。'],
  model: [
    cause => `The language model cannot be used: ${cause} Conversations are still kept and recalled.`,
    cause => `语言模型无法使用：${cause} 对话仍会照常记录和召回。`,
  ],
  modelRecovered: [() => 'The language model is working again.', () => '语言模型已恢复。'],
  absent: [
    () => 'Remora is not installed, so memory is off. Install the Python package remora-memory, then run "remora setup".',
    () => '未找到 Remora，记忆未启用。请安装 Python 包 remora-memory，然后运行 "remora setup"。',
  ],
  unsupported: [
    apis => `Memory is off: this version of DSH lacks ${apis}. Update Remora, then run "remora setup".`,
    apis => `记忆未启用：此版本的 DSH 缺少 ${apis}。请升级 Remora，然后运行 "remora setup"。`,
  ],
  usage: [
    () => 'Usage: /memory [capture|recall] [on|off] [project]. Without "project" it applies to this conversation.',
    () => '用法：/memory [记录|召回] [开|关] [项目]。不写“项目”时只对本次对话生效。',
  ],
  unchanged: [cause => `Nothing was changed: ${cause}`, cause => `设置没有改变：${cause}`],
  deferred: [
    cause => `Remora did not confirm the switch (${cause}). It is saved, and applies from now once Remora is back.`,
    cause => `Remora 没有确认这次切换（${cause}）。已保存，Remora 恢复后会从此刻起生效。`,
  ],
  stillOn: [
    cause => `Memory is NOT off (${cause}). What you say here may still be remembered.`,
    cause => `记忆没有关闭（${cause}）。你在这里说的话仍可能被记住。`,
  ],
}

export function say(key, detail, typed = '') {
  const chinese = /\p{Script=Han}/u.test(typed) || Intl.DateTimeFormat().resolvedOptions().locale.startsWith('zh')
  return TEXTS[key][Number(chinese)](detail)
}

// In the SDK profile stdout carries the protocol.
export function warn(key, detail) {
  console.error(`remora: ${say(key, detail)}`)
}
