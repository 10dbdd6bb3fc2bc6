import pytest

from remora.screening.trivia import is_trivial

TRIVIAL = """好的|好的，谢谢！|嗯嗯|继续|请继续吧|收到👌|你好呀|在吗？|辛苦了|可以，提交吧
不用了，谢谢|哈哈哈哈|666|再试一次|ＯＫ
hi|Hello there!|Thanks a lot|ok, go ahead|commit it|Commit and push, please|LGTM|yes please|no thanks|That’s it|+1
ping|HEARTBEAT_OK|[heartbeat]|...|？？？|👍🎉|| """
MEANINGFUL = """用 pnpm|use pnpm|Use Go|端口 8080|5432|不要提交|no push|先测试再提交|提交信息用中文
好的，以后都用 pnpm|继续用 Jest
thanks, we use tabs|commit messages in English|continue the billing migration|hello world service
我叫小王|Go 1.22|Vitest|C++|ありがとう設定"""


@pytest.mark.parametrize("text", [*TRIVIAL.replace("\n", "|").split("|"), "-" * 5000])
def test_small_talk_is_trivial(text):
    assert is_trivial(text)


@pytest.mark.parametrize("text", MEANINGFUL.replace("\n", "|").split("|"))
def test_a_short_fact_is_not(text):
    assert not is_trivial(text)
