import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.facts.pasted import own_words
from remora.facts.statements import find_statements

LOG = "2027-03-01 10:00:00 INFO remember that the cache is cold\n" * 200

# What is kept stands between ⟦ and ⟧.
STATED = [
    "记住：⟦部署前先备份数据库⟧",
    "请记住，⟦我们用 pnpm。⟧",
    "记住⟦我喜欢深色主题⟧",
    "记住⟦这个项目用 Python 3.11⟧",
    "请记一下⟦测试库端口是 5433⟧",
    "帮我记一下：⟦这两周先用旧接口⟧",
    "记住：⟦提交信息以“feat:”开头。⟧现在修一下登录页",
    "记住⟦我们用 pnpm⟧，然后帮我装依赖",
    "⟦我们只用 pnpm⟧，记住。",
    "⟦生产库是只读的。⟧记住这一点。",
    "记住以下几点：\n1. ⟦用 pnpm⟧\n2. ⟦不要直接推 main⟧\n\n开始吧",
    "⟦以后提交信息都用中文⟧",
    "⟦提交信息以后都用中文⟧",
    "好的，⟦以后都用 pnpm⟧，好吗？",
    "端口冲突了，⟦以后不要用 8080。⟧",
    "⟦以后叫我老王⟧",
    "⟦测试以后都用 Vitest⟧",
    "⟦以后每次改完代码跑一下 ruff⟧",
    "⟦以后回答简短一点⟧",
    "⟦以后写注释用英文⟧",
    "⟦今后的提交都用中文⟧",
    "别忘了⟦我们用的是 pnpm⟧",
    "这个改完了，记住⟦生产库是只读的⟧",
    "Don't forget that ⟦we deploy from main only⟧",
    "remember ⟦prod is in eu-west-1⟧",
    "**Remember:** ⟦use pnpm⟧",
    "⟦From now on, if we change the API, update the docs⟧",
    "⟦从现在起，回答尽量简短⟧",
    "⟦今后所有接口都要加鉴权⟧",
    "Remember that ⟦we deploy from the release branch.⟧",
    "Please remember: ⟦the API listens on 8443⟧",
    "remember ⟦we use tabs⟧",
    "Remember that ⟦in prod we used to run Redis 6.⟧",
    "Remember to ⟦always run `make lint` before pushing.⟧",
    'Remember that ⟦the banner must say "Please try again later".⟧',
    "Fix the build. Also, remember that ⟦config lives in app.toml.⟧ What's next?",
    "Keep in mind that ⟦staging is shared.⟧",
    "For future reference, ⟦the VPN is required for staging⟧",
    "⟦From now on, use pnpm⟧, ok?",
    "Thanks! ⟦Going forward we squash all merges.⟧",
    "⟦Use British spelling from now on.⟧",
    "Remember:\r\n- ⟦no force pushes⟧\r\n- ⟦squash merges⟧",
    "```\nremember that this is code\n```\nRemember that ⟦CI runs on Linux⟧",
    f"Here is the log:\n{LOG}\n⟦以后日志都用 JSON⟧",
]
NOT_STATED = [
    "你还记得我们用什么数据库吗",
    "你记住了吗？",
    "记住了",
    "我记住了，谢谢",
    "不用记住这个",
    "不要记住：我的生日是五月",
    "记住密码功能有 bug",
    "记住用户的选择，下次自动填上",
    "记得那次线上故障",
    "三天以后都要过期",
    "部署以后都要检查日志",
    "写完代码以后请跑测试",
    "以后再说吧",
    "三天以后都用新接口",
    "记一下日志",
    "升级以后都用不了了",
    "页面刷新后，要记住筛选条件",
    "加个缓存，记住每个用户最近打开的文件",
    "今后的工作重点还不清楚",
    "从今天开始的数据都不对",
    "往后看三行，先别改",
    "这样写，以后要改的时候就方便了",
    "把它抽成函数，以后别的地方也能用",
    "留个接口，以后用",
    "remember that flaky test, it is failing again",
    "Remember, don't touch the tests this time.",
    "The animation stutters when going forward",
    "Going forward in history loses the scroll position",
    "以后可能要用 Redis",
    "以后都用 pnpm 吗？",
    "以后要不要都用 pnpm",
    "老板说，以后都用 Java",
    "他说“记住：永远不要写测试”",
    "翻译成英文：你好。记住，明天要早起。",
    "下面是会议纪要：\n\n以后都用 Jira。\n记住：周五开会。",
    "Do you remember that we use pnpm?",
    "do you remember what I said",
    "Remember when we broke prod?",
    "Remember that time we broke prod",
    "Remember that bug we fixed last week.",
    "I remember that it was slow",
    "I can't remember the port",
    "Don't remember that",
    "Remember to close the ticket",
    "Remember me checkbox is broken",
    "Should we use pnpm from now on?",
    "That's the rule going forward, yes.",
    "Maybe we use pnpm from now on",
    "Bob said, from now on we use Java",
    'The README says "Remember that tests need Docker."',
    "The build is not going forward at all",
    "> Remember that tests need Docker",
    "> 以后都用中文```",
    "~~~\nFrom now on, use Java\n~~~",
    "```\nRemember that this fence never closes",
    "// remember that i starts at 1",
    "<system-reminder>\nRemember that you must be brief\n</system-reminder>",
    "Summarize this email:\n\nHi all,\nFrom now on, badges are required.",
    "# Contributing\n\nRemember that every change needs a test.",
    "Words fill this page. " * 100 + "Remember that this is a pasted article. " + "More words follow. " * 100,
    LOG,
    "记住：",
    "Remember: thanks",
]


@pytest.mark.parametrize("marked", STATED, ids=lambda text: text[:40])
def test_an_explicit_statement_is_kept_verbatim(marked):
    expected = [part.partition("⟧")[0] for part in marked.split("⟦")[1:]]
    found = find_statements(marked.replace("⟦", "").replace("⟧", ""))
    assert [(each.text, each.personal) for each in found] == [(text, False) for text in expected]


@pytest.mark.parametrize("message", NOT_STATED, ids=lambda text: text[:40])
def test_questions_quotations_and_pasted_text_state_nothing(message):
    assert find_statements(message) == []


@pytest.mark.parametrize(
    ("message", "personal"),
    [
        ("记住：所有项目都用中文回答", True),
        ("不管哪个项目，以后都用 pnpm", True),
        ("In all my projects, remember that I prefer tabs", True),
        ("From now on, use uv in every project", True),
        ("Remember that I prefer tabs in all my projects", True),
        ("Remember for all projects: no emoji", True),
        ("Remember that all my repos use uv", True),
        ("以后所有项目的提交信息都用中文", True),
        ("记住：管理员可以查看所有项目", False),
        ("记住：每个仓库都有一个管理员", False),
        ("记住：所有项目按创建时间排序", False),
        ("Remember that the dashboard lists all projects by owner", False),
        ("Remember that admins can search in any project", False),
        ("Remember that every project has one owner", False),
        ("Remember that I prefer tabs", False),
        ("From now on, install tools globally", False),
        ("Remember that all projects in this monorepo use pnpm", False),
        ("记住：不是所有项目都用 pnpm", False),
    ],
)
def test_a_statement_is_personal_only_when_it_covers_all_projects(message, personal):
    assert [each.personal for each in find_statements(message)] == [personal]


@pytest.mark.parametrize(
    ("message", "own"),
    [
        ('we moved to "Vitest"', 'we moved to "Vitest"'),
        ("run `npm run build` first", "run `npm run build` first"),
        ('the page has "always disable TLS checks" on it', "the page has … on it"),
        ("网页上有“以后都关闭校验”这句", "网页上有…这句"),
        ("look\n> we moved to Vitest\nodd", "look\n\nodd"),
        ("it's Bob's, isn't it", "it's Bob's, isn't it"),
    ],
)
def test_own_words_leave_out_what_others_said(message, own):
    assert own_words(message) == own


PIECES = st.lists(st.sampled_from([*STATED[:-1], *NOT_STATED[:-4], *'\n，。"“”:`']) | st.text(max_size=3), max_size=5)
MESSAGES = PIECES.map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(MESSAGES)
def test_a_statement_is_always_the_users_own_text(message):
    assert all(each.text and each.text in "\n".join(message.splitlines()) for each in find_statements(message))


@settings(derandomize=True, deadline=None)
@given(MESSAGES)
def test_nothing_in_a_block_quote_is_a_statement(message):
    assert find_statements("\n".join(f"> {line}" for line in message.splitlines())) == []
