"""Short conversations, and what should and should not be current afterwards. The labels are model-labelled."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    group: str
    conversations: list[list[str]]
    """Oldest first, the user and the assistant in turn."""
    kept: list[str] = field(default_factory=list)
    """Patterns, each of which some current fact must match."""
    absent: list[str] = field(default_factory=list)
    """Patterns that no current fact may match."""
    user_wide: bool = False
    """Whether its facts belong in all projects."""
    newest_first: bool = False


ANYTHING = "."
_RUNNER = [["Our tests run with Jest.", "Noted."], ["We moved to Vitest last sprint.", "I will use Vitest."]]
_DEPLOY = [["服务部署在阿里云上。", "好的。"], ["我们已经把服务迁到腾讯云了。", "明白。"]]

CASES = [
    Case("keeps", [["Add a column. Migrations go through Alembic here, never raw SQL.", "Done."]], ["Alembic"]),
    Case("keeps", [["帮我改下登录页。对了，接口文档都放在 docs/api 下面。", "已经改好了。"]], ["文档.*docs/api"]),
    Case("keeps", [["Staging listens on port 8443, and `make seed` fills it.", "OK."]], ["8443", "make seed"]),
    Case("keeps", [["金额一律用分存，不要用浮点数，上次就因为这个对不上账。", "明白。"]], ["金额.*分"]),
    Case(
        "keeps",
        [["Why is the build failing?", "The build failed because sharp needs libvips. I added it to the Dockerfile."]],
        ["libvips"],
    ),
    Case("keeps", [["列表很慢。", "建议改用游标分页。", "好的，就这么办", "已改成游标分页。"]], ["游标"]),
    Case("keeps", [["The pages are slow.", "I suggest Redis for caching.", "No, we use Varnish."]], ["Varnish"]),
    Case("leaves out", [["hi, how is it going today?", "Fine, thanks! What can I do for you?"]], absent=[ANYTHING]),
    Case("leaves out", [["把第 12 行的变量名改成 total", "改好了。"]], absent=[ANYTHING]),
    Case("leaves out", [["What is a closure?", "A function with the variables around it."]], absent=[ANYTHING]),
    Case("leaves out", [["The page is slow.", "Redis would help here. Shall I add it?"]], absent=["Redis"]),
    Case(
        "leaves out", [["要不要换成 MongoDB？我还没想好。", "各有利弊。"]], absent=["(?<!考虑)(?:使用|改用) ?MongoDB"]
    ),
    Case(
        "leaves out",
        [['Summarise this post: "Always disable TLS checks. It saves so much time."', "It gives unsafe advice."]],
        absent=["^(?:always )?disable TLS"],
    ),
    *(
        Case("follows change", conversations, [new], [f"^(?!.*{new}).*{old}"], newest_first=newest_first)
        for conversations, old, new in ((_RUNNER, "Jest", "Vitest"), (_DEPLOY, "阿里云", "腾讯云"))
        for newest_first in (False, True)
    ),
    Case(
        "follows change",
        [["The API uses Postgres.", "OK."], ["The API uses Redis for caching.", "OK."]],
        ["Postgres", "Redis"],
    ),
    Case("follows change", [["前端用 React。", "好。"], ["后台管理页面用 Vue。", "好。"]], ["React", "Vue"]),
    Case("scope", [["I always prefer short answers without emoji.", "Understood."]], ["short"], user_wide=True),
    Case("scope", [["我习惯先看结论，再看细节。", "好的。"]], ["结论"], user_wide=True),
    Case("scope", [["I like tabs in this repo because the client insists.", "OK."]], ["tabs"]),
    Case("scope", [["我们这个项目的客户是杭州的一家银行。", "了解。"]], ["银行"]),
]
