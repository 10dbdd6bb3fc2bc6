import pytest

from remora.facts.replacing import replaces

REPLACED = """tests run with Jest | we moved from Jest to Vitest
tests run with Jest | 不用 Jest 了，改用 Vitest
tests run with Jest | we no longer use Jest
tests run with Jest | tests use Vitest instead of Jest
tests run with Jest | we replaced Jest with Vitest
测试用 Jest | 测试从 Jest 换成 Vitest 了
以后都用 npm 安装依赖 | 以后都用 pnpm，不用 npm
以后提交信息都用中文 | 以后提交信息不用中文，改用英文
we test with Jest | we moved from Jest to Vitest
always answer in English | answer in Chinese, not English
use pnpm, not npm | use npm, not pnpm
CI runs on Jenkins | we moved from Jenkins to GitHub Actions
we moved from Jest to Vitest | we moved from Vitest to Mocha
we deploy on Fridays | we don't deploy on Fridays
don't use Docker | use Docker"""
STANDING = """the API uses Postgres | the API uses Redis for caching
the API uses Postgres | the API uses Redis for caching instead of Postgres
the API uses Postgres | don't use Postgres for caching
the API uses Postgres | for caching, don't use Postgres
API 用 Postgres | 缓存不用 Postgres，改用 Redis
API 用 Postgres | 缓存不用 Postgres
the API uses Postgres and Redis | we moved from Redis to Valkey
tests run with Jest, lint with ESLint | we moved from Jest to Vitest
backend tests run with Jest | the frontend moved from Jest to Vitest
backend tests run with Jest | the frontend no longer uses Jest
tests run with Jest | never run Jest in watch mode
tests run with Jest | don't run the tests
tests run with Jest | we moved from Mocha to Jest
tests run with Jest | we did not move from Jest to Vitest
tests run with Jest | don't replace Jest with Vitest
tests run with Jest | 不要把 Jest 换成 Vitest
tests run with Jest | we will move from Jest to Vitest
tests run with Jest | we should move from Jest to Vitest
测试用 Jest | 打算从 Jest 换成 Vitest
the API calls the worker | the worker never calls the API
we use Redis for caching | we use Postgres, not Redis
Jest needs 4 GB of memory | we moved from Jest to Vitest"""


@pytest.mark.parametrize("pair", REPLACED.splitlines() + STANDING.splitlines())
def test_only_a_statement_that_plainly_turns_another_down_replaces_it(pair):
    earlier, later = pair.split(" | ")
    assert replaces(later, earlier) == (pair in REPLACED.splitlines())


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("change", ["remember that we moved from Jest to Vitest", "记住：不用 Jest 了，改用 Vitest"])
def test_the_later_statement_takes_over_in_either_order_and_can_be_undone(owner, change, order):
    for text, month in [("remember that tests run with Jest", 3), (change, 6)][::order]:
        message = {"key": "k", "role": "user", "text": text, "time": f"2026-0{month}-01T00:00:00Z"}
        owner.ingest(session=f"s{month}", messages=[message])
    assert ["Vitest" in fact["text"] for fact in owner.list_facts()["facts"]] == [True]
    assert "tests run with Jest" not in owner.brief(session="new")["text"]
    then = owner.finds("Jest", kinds=["fact"], mode="historical", at="2026-04-01T00:00:00Z")
    assert then == ["tests run with Jest"]
    [listed] = owner.list_fact_changes()["changes"]
    owner.undo_fact_change(id=listed["id"])
    assert owner.list_facts()["total"] == 2


def test_a_stored_change_replaces_only_with_the_users_authority_and_for_good(owner, agent):
    owner.store(text="Tests run with Jest")
    agent.store(text="We moved from Jest to Mocha")
    owner.store(text="We no longer use Jest", valid_to="in 2 days")
    assert owner.list_facts(status="superseded")["total"] == 0
    owner.store(text="We moved from Jest to Vitest")
    assert [fact["text"] for fact in owner.list_facts(status="superseded")["facts"]] == ["Tests run with Jest"]
