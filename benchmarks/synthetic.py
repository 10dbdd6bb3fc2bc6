"""Made-up conversations about software, in English and Chinese. They are good for timing, never for quality."""

import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

BEGINNING = datetime(2024, 1, 1, tzinfo=UTC)
SESSION_MESSAGES = 200

_ENGLISH = {
    "thing": "cache, queue, index, parser, scheduler, gateway, login page, invoice job, search box, upload service, "
    "migration, test suite, dashboard, worker pool, rate limiter, payment callback, config loader, audit log, "
    "mobile client, report export, session store, build script, mail sender, backup task, order table",
    "trouble": "times out, leaks memory, drops requests, returns stale data, deadlocks, fails on Windows, runs twice, "
    "ignores the time zone, crashes at start, is too slow, loses its connection, rejects valid input",
    "remedy": "add a retry, raise the timeout, roll it back, split the transaction, pin the version, rewrite it, "
    "batch the writes, turn off compression, validate the input, move it to a thread, remove the lock",
    "when": "under load, after a deploy, every night, on staging, in production, since Monday, during the import",
    "statement": "The {thing} {trouble} {when}.|We decided to {remedy} in {name}.|I looked at {name} and it {trouble}."
    "|Please {remedy} before touching the {thing}.|The {thing} calls {name} {when}.|That took {number} ms {when}.",
    "question": "Why did we {remedy} for the {thing}?|What happens to {name} {when}?|Which {thing} {trouble} {when}?",
}
_CHINESE = {
    "thing": "缓存, 消息队列, 索引, 解析器, 调度器, 网关, 登录页, 对账任务, 搜索框, 上传服务, 数据迁移, 测试套件, "
    "监控面板, 线程池, 限流器, 支付回调, 配置中心, 审计日志, 小程序, 报表导出, 构建脚本, 邮件服务, 订单表",
    "trouble": "超时, 内存泄漏, 丢请求, 返回旧数据, 死锁, 出现乱码, 重复执行, 算错时区, 启动失败, 响应很慢, 断开连接",
    "remedy": "增加重试, 调大超时, 回滚版本, 拆分事务, 锁定依赖, 重写逻辑, 批量写入, 关闭压缩, 校验参数, 去掉锁",
    "when": "高峰期, 发布之后, 每天凌晨, 在测试环境, 在生产环境, 从周一开始, 导入数据时",
    "statement": "{thing}{when}会{trouble}。|我们决定在 {name} 里{remedy}。|我看了 {name}，它会{trouble}。"
    "|改{thing}之前请先{remedy}。|{thing}{when}会调用 {name}。|{when}耗时 {number} 毫秒。",
    "question": "{thing}为什么要{remedy}？|{name} {when}有什么问题？|{when}{trouble}的是不是{thing}？",
}
_LANGUAGES = [
    {slot: words.split("|" if "{" in words else ", ") for slot, words in language.items()}
    for language in (_ENGLISH, _CHINESE)
]
_VERBS = ("load", "save", "parse", "send", "sync", "build", "check", "merge", "fetch", "render", "flush")
_NOUNS = (
    "user",
    "order",
    "token",
    "file",
    "page",
    "batch",
    "event",
    "price",
    "route",
    "shard",
    "lease",
    "draft",
    "tag",
)


def conversation(text: Callable[[int], tuple[str, str]], start: int, stop: int) -> Iterator[dict]:
    """Turns in the form of the retrieval sets', a minute apart. `text` gives a turn's speaker and words."""
    for number in range(start, stop):
        speaker, words = text(number)
        yield {
            "id": f"m{number}",
            "session": f"s{number // SESSION_MESSAGES}",
            "speaker": speaker,
            "time": (BEGINNING + timedelta(minutes=number)).isoformat(),
            "text": words,
        }


def turns(start: int, stop: int) -> Iterator[dict]:
    """Messages of three sentences. Every third session is in Chinese."""
    chance = random.Random(start)

    def text(number: int) -> tuple[str, str]:
        language = _LANGUAGES[number // SESSION_MESSAGES % 3 == 2]
        return ("user", "assistant")[number % 2], " ".join(_sentence(chance, language, "statement") for _ in range(3))

    return conversation(text, start, stop)


def questions(count: int) -> list[str]:
    chance = random.Random("questions")
    return [_sentence(chance, _LANGUAGES[number % 3 == 2], "question") for number in range(count)]


def _sentence(chance: random.Random, language: dict[str, list[str]], kind: str) -> str:
    # A few names are everywhere and most are rare, as in real text.
    rank = int(100_000 ** chance.random())
    name = f"{_VERBS[rank % len(_VERBS)]}_{_NOUNS[rank % len(_NOUNS)]}{rank // 143 or ''}"
    slots = {slot: chance.choice(language[slot]) for slot in ("thing", "trouble", "remedy", "when")}
    return chance.choice(language[kind]).format(name=name, number=chance.randrange(5000), **slots)
