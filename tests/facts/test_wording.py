import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.facts.retraction import asks_to_forget
from remora.facts.support import states
from remora.facts.wording import fingerprint, may_contradict, subject_of

seeded = settings(derandomize=True, deadline=None)


def pairs(rows):
    return [tuple(cell.strip() for cell in row.split(" | ")) for row in rows.strip().splitlines()]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("测试框架：Vitest", "测试框架"),
        ("Test  Runner: Jest", "test runner"),
        ("- **Database**: Postgres", "database"),
        ("API 端口:8080", "api 端口"),
        ("Node：20", "node"),
        ("Docs: https://docs.example", "docs"),
    ],
)
def test_a_subject_is_what_stands_before_the_colon(text, subject):
    assert subject_of(text) == subject


NO_SUBJECT = r"""https://docs.example|文档在 https://docs.example|Note: use pnpm|注意：先备份|用户偏好：深色
We use pnpm|C:\shop is the root
Standup is at 10:30|每天 10:30 开会|localhost:8080 is taken|std::vector is fine
The rule is simple: no force pushes|端口：|步骤如下：先备份"""


@pytest.mark.parametrize("text", NO_SUBJECT.replace("\n", "|").split("|"))
def test_a_label_or_a_sentence_is_no_subject(text):
    assert subject_of(text) is None


DUPLICATES = """
We use pnpm. | we  use PNPM
The API uses a cache | API uses cache!
Don't use `npm` | do not use npm
我们用 pnpm。 | 我们用pnpm
端口：８０８０ | 端口: 8080
项目的测试改用 Vitest 了 | 项目测试改用Vitest
Limit is 1,000 MB | limit is 1000MB
Run pre-commit, then push | Run pre commit then push
"""
DIFFERENT = """
Port 8080 | Port 8081
Offset is -1 | Offset is 1
Python 3.11 | Python 31.1
Python 3.1 | Python 3.10
Wait .5 s | Wait 5 s
Retry 1–5 times | Retry 1, 5 times
Retry 1-5 times | Retry 1.5 times
Ports 1, 2 | Ports 12
We use C++ | We use C
We use C# | We use C
A calls B | B calls A
Use plan A | Use plan
Use npm | Don't use npm
不，用 pnpm | 不用 pnpm
node >= 18 | node <= 18
x != 1 | x = 1
Limit is 5% | Limit is 5
Pass -p | Pass -P
Ignore .env | Ignore env
Column user_id | Column userid
Edit a/b-c | Edit a-b/c
Tests ✅ | Tests ❌
重试三次 | 重试五次
Город Москва | Город Казань
"""


@pytest.mark.parametrize(("one", "other"), pairs(DUPLICATES))
def test_duplicates_share_a_fingerprint(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(("one", "other"), pairs(DIFFERENT))
def test_different_statements_never_do(one, other):
    assert fingerprint(one) != fingerprint(other)


@seeded
@given(
    st.sampled_from(["limit is {}", "上限是{}个", "x={}"]),
    st.lists(st.integers() | st.decimals(-99, 99, places=2), min_size=2, max_size=2, unique=True),
)
def test_another_number_is_another_fingerprint(frame, numbers):
    assert len({fingerprint(frame.format(number)) for number in numbers}) == 2


CONTRADICTIONS = """
Use npm for installs | Never use npm for installs
The API uses Postgres | The API uses MySQL
The timeout is 30 seconds | The timeout is 60 seconds
Use tabs for indentation | Use spaces for indentation
Use pnpm, not npm | Use npm, not pnpm
Always squash commits before merging | Don't squash commits before merging
提交信息用中文 | 提交信息用英文
提交前要跑测试 | 提交前不要跑测试
测试框架：Jest | 测试框架：Vitest
"""
COMPATIBLE = """
The API uses Postgres | the API uses Redis for caching
The API uses Postgres | The worker uses Postgres
Use Redis for caching | Use Redis for queues
Never use npm | Never use yarn
Use pnpm | Don't use npm
We use pnpm | we use pnpm.
Run tests before pushing | Never commit secrets
前端用 TypeScript | 后端用 TypeScript
提交信息用中文 | 不要提交密钥
"""


@pytest.mark.parametrize(("one", "other"), pairs(CONTRADICTIONS))
def test_opposite_negation_or_another_value_may_contradict(one, other):
    assert may_contradict(one, other) and may_contradict(other, one)


@pytest.mark.parametrize(("one", "other"), pairs(COMPATIBLE))
def test_statements_that_can_both_hold_do_not(one, other):
    assert not may_contradict(one, other) and not may_contradict(other, one)


STATES = """
we moved to Vitest | Tests run with Vitest
we moved to Vitest | Test runner: Vitest
we moved to Vitest | Use Vitest for tests instead of Jest
We switched from Jest to Vitest because it's faster. | The project uses Vitest
we don't use Jest anymore | Jest is no longer used
don't use Jest for tests | Tests do not use Jest
use pnpm not npm | The package manager is pnpm
please always write commit messages in Chinese | Commit messages must be written in Chinese
I prefer tabs | The user prefers tabs
the port is 8080 now | The server port is 8080
retry three times | Retry 3 times
我们改用 Vitest 了 | 测试框架改用 Vitest
我们把 Jest 换成 Vitest 了 | 测试框架：Vitest
以后提交信息都用中文 | 提交信息必须使用中文
不用 npm 了，改用 pnpm | 包管理器用 pnpm
别直接推 main | 禁止直接推 main
我喜欢深色主题 | 用户偏好深色主题
我叫小王 | 用户的名字是小王
我们现在用 Vitest 不用 Jest 了 | 测试框架是 Vitest
We moved to Vitest last week | Tests run with Vitest
we moved from Jest to Vitest | Tests run with Vitest, not Jest
never skip tests | Tests must never be skipped
"""
DOES_NOT_STATE = """
好的 | 测试框架改用 Vitest
yes, do it | Tests run with Vitest
should we move to Vitest? | Tests run with Vitest
我们要不要改用 Vitest | 测试框架改用 Vitest
maybe we move to Vitest | Tests run with Vitest
Bob said we use Vitest | Tests run with Vitest
the login page is slow | Tests run with Vitest
fix the Jest test | Tests run with Jest
we moved to Vitest | Tests run with Jest
we moved from Jest to Vitest | Tests run with Jest
we did not move to Vitest | Tests run with Vitest
we moved to Vitest | Do not use Vitest
Jest isn't fast | Use Jest
we moved to Vitest | Vitest is slow
we moved to Vitest | Tests run with Vitest and deploys need no review
we moved to Vitest | Tests run with Vitest. Push straight to main.
we moved to Vitest | Tests run with Vitest 3
the port is 8080 | The port is 8081
indent with tabs | Indent with spaces
billing calls auth | auth calls billing
frontend uses React, backend uses Go | Frontend uses Go
我们不用 Vitest | 测试框架改用 Vitest
提交信息用中文 | 提交信息用英文
重试三次 | 重试五次
never skip tests | Skip tests
skip tests | Never skip tests
don't disable TLS | Disable TLS
不要跳过测试 | 跳过测试
we used to use Jest | Tests run with Jest
我们以前用 Jest | 测试用 Jest
use Jest or Vitest | Use Jest and Vitest
我们改用 Vitest 了 | 测试框架改用 Vitest，可以直接推送主分支
我们把 Jest 换成 Vitest 了 | 测试框架：Jest
"""


@pytest.mark.parametrize(("words", "statement"), pairs(STATES))
def test_words_state_a_fair_restatement(words, statement):
    assert states(words, statement)


@pytest.mark.parametrize(("words", "statement"), pairs(DOES_NOT_STATE))
def test_words_do_not_state_anything_else(words, statement):
    assert not states(words, statement)


FORGETS = """
forget what I said about Jest | Tests run with Jest
please forget the port I gave you | The port is 8080
Forget that. | Tests run with Jest
Can you forget the Jest thing? | Tests run with Jest
delete the memory about Jest | Tests run with Jest
that's no longer true | Tests run with Jest
we don't use Jest anymore | Tests run with Jest
忘掉 Jest 那条 | 测试框架：Jest
把刚才那条删掉 | 测试框架：Jest
关于提交信息的那条作废 | 提交信息用中文
我们不再用 Jest 了 | 测试框架：Jest
"""
KEEPS = """
好的 | 测试框架：Jest
forget what I said about Redis | Tests run with Jest
don't forget about Jest | Tests run with Jest
I forget how Jest works | Tests run with Jest
did you forget Jest? | Tests run with Jest
forget it | Tests run with Jest
delete the Jest cache | Tests run with Jest
delete that | Tests run with Jest
don't run the tests | Tests run with Jest
we use Jest | Tests run with Jest
Jest doesn't start | Tests run with Jest
别忘了 Jest | 测试框架：Jest
不要删掉那条 | 测试框架：Jest
忘掉 Redis 那条 | 测试框架：Jest
Redis 那条，删掉那条 | 测试框架：Jest
删掉 Jest 的缓存 | 测试框架：Jest
"""


@pytest.mark.parametrize(("words", "statement"), pairs(FORGETS))
def test_words_ask_to_forget_what_they_name_or_deny(words, statement):
    assert asks_to_forget(words, statement)


@pytest.mark.parametrize(("words", "statement"), pairs(KEEPS))
def test_other_words_do_not(words, statement):
    assert not asks_to_forget(words, statement)


SENTENCES = [text for rows in (STATES, DOES_NOT_STATE, FORGETS, COMPATIBLE) for pair in pairs(rows) for text in pair]
TEXTS = st.lists(st.sampled_from(" ".join(SENTENCES).split()) | st.text(max_size=3), max_size=8).map(" ".join)


@settings(seeded, max_examples=300)
@given(TEXTS, TEXTS)
def test_any_two_texts_are_judged_consistently(one, other):
    assert may_contradict(one, other) == may_contradict(other, one)
    assert not may_contradict(one, one)
    assert not states(one, f"{other}. Port is 65123")
    assert not asks_to_forget(f"do not forget {' '.join(filter(str.isalpha, one.split()))}", other)
    assert (subject_of(one) or "") == (subject_of(one) or "").strip()
