import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remora.screening.secrets import redact

MIXED = "a1B2c3D4" + "e5F6g7H8" + "i9J0k1L2" + "m3N4o5P6"
HEX = "0f3a9c1d" + "7be24658" + "a0c4e19b" + "d2736f85"
UUID = "3f2b8c1e-9d4a-4e7b-8a6f-1c2d3e4f5a6b"
LINE = "MIIEvQIB" + MIXED + "+/" + MIXED[:22]
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"

SHAPES = [
    *(prefix + MIXED for prefix in ["sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "rk_test_", "gsk_", "xai-", "hf_"]),
    "remora_" + MIXED,
    *(
        prefix + MIXED
        for prefix in ["ghp_", "github_pat_11", "glpat-", "npm_", "pypi-", "xoxb-1234-", "AIzaSy", "ya29."]
    ),
    *(prefix + MIXED for prefix in ["LTAI", "AKID", "AKLT", "bce-v3/ALTAK-", "123456789:AA"]),
    "sk-" + HEX,
    "sk-or-v1-" + HEX * 2,
    "sk-" + "qwhzkvbn" * 6,
    "ms-" + UUID,
    "AKIA" + "Q3EGRT5Y" + "W7PLM2ZX",
    HEX + "." + MIXED[:16],
    "eyJ" + "hbGciOiJIUzI1NiJ9" + ".eyJ" + "zdWIiOiIxMjM0In0." + MIXED,
    "4111" + "1111" * 3,
    "4111" + " 1111" * 3,
    "5555-5555-" + "5555-4444",
    "3782 822463 " + "10005",
    "6205500000" + "000000004",
    "110105" + "19491231" + "002X",
]


@pytest.mark.parametrize("frame", ["{}", "用这个{}就行", "try {}.", '"{}"', "a\n{}\nb", "（{}）", "x={}&y=1"])
def test_a_secret_with_a_known_shape_goes_wherever_it_stands(frame):
    assert [secret for secret in SHAPES if redact(frame.format(secret)) != frame.format("[redacted]")] == []


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("postgres://app:§@db.internal:5432/shop", "s3cr3t"),
        ("postgres://postgres:§@localhost/shop", "postgres"),
        ("连接串是mysql://root:§@10.0.0.2/db，别外传", "p@ss#w0rd"),
        ("redis://:§@cache:6379/0", "hunter"),
        ("amqp://guest:§@mq", "ab/cd+12"),
        *(
            (frame, "Root@123")
            for frame in [
                "账号密码是 admin / §",
                "数据库密码我改成了 §",
                "密码是这个：§",
                "密码如下：\n§",
                "| 密码 | § |",
                "my password's §",
                "DB_PW=§",
                "password＝§",
                'conn.setPassword("§");',
                "define('DB_PASSWORD', '§');",
                '<property name="password" value="§"/>',
                '- name: DB_PASSWORD\n  value: "§"',
                "keytool -storepass §",
            ]
        ),
        ("订单用的卡是 §", "4532015112830366"),
        ("高德的 key 是 §", HEX),
        ("api key:\n§", MIXED),
        ('os.getenv("API_KEY", "§")', MIXED),
        ("root:§@tcp(127.0.0.1:3306)/app", "abc123"),
        ("password=§", "hunter2"),
        ("password=§", "letmein"),
        ("DB_PASSWORD=§\nDB_PORT=5432", "correcthorse"),
        ("DB_PASS=§\r\n", "123456"),
        ("export JWT_SECRET=§", "supersecretvalue"),
        ("PGPASSWORD=§ psql -h db", "abc"),
        ("SECRET_KEY = '§'", "django-insecure-k#2(x!9"),
        ("AWS_SECRET_ACCESS_KEY=§", "wJal/" + MIXED + "+bP"),
        ("ARK_API_KEY=§", UUID),
        ("AMAP_KEY=§", HEX),
        ("accessKey=§", HEX),
        ('password="§"', 'a\\"b123'),
        ("password: §", "Tr0ub4dor[3]x"),
        ("密码是：\n§", "my.pass1"),
        ("https://§@git.example/a.git", HEX),
        ("SSHPASS=§", "hunter2"),
        ("accessKeySecret: §", MIXED),
        ('{"user": "amy", "password": "§"}', "open sesame"),
        ('{\\"password\\":\\"§\\"}', "hunter2"),
        ('{"apiKey":"§","n":1}', HEX),
        ("config['token'] = '§'", HEX),
        ('password: str = "§"', "hunter"),
        ("db:\n  password: §\n  port: 1", "letmein"),
        ("spring.datasource.password=§", "Root@123"),
        ("Server=db;User Id=sa;Password=§;Encrypt=true", "Str0ng!Pw"),
        ("https://x.example/a?access_token=§&b=1", HEX),
        ("https://x.example/webhook/send?key=§", UUID),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/§", UUID),
        ("//registry.example/:_authToken=§", UUID),
        ("<password>§</password>", "hunter"),
        ("**Password:** §", "Hunter2!"),
        ("Authorization: Bearer §", HEX),
        ("-H 'Authorization: Basic §'", "dXNlcjpw" + "YXNz"),
        ("X-Api-Key: §", MIXED),
        ("Cookie: §", "sid=" + HEX + "; theme=dark"),
        ("mysql -u root -p§ shop", "secret99"),
        ("mysql -uroot -p'§'", "a b c"),
        ("sshpass -p § ssh -p 2222 host", "hunter"),
        ("redis-cli -h cache -a § ping", "foobared"),
        ("curl -u admin:§ https://x.example", "hunter2"),
        ("deploy --db-password § --force", "hunter"),
        ("cli --token=§", HEX),
        ("CREATE USER a IDENTIFIED BY '§';", "hunter"),
        ("ALTER ROLE a WITH PASSWORD '§';", "hunter"),
        ("数据库密码是§，别告诉别人", "Abc@1234"),
        ("密码是§请记住", "123456"),
        ("密码：§", "swordfish"),
        ("密码: §", "swordfish"),
        ("账号admin密码§", "admin123"),
        ("root 密码 §", "Root@123"),
        ("密码改成了 § 。", "qwe!234"),
        ("密码为“§”", "芝麻开门"),
        ("我的密钥是§", HEX),
        ("token 是 §", MIXED),
        ("the password is §.", "hunter2"),
        ("the password for the staging db is §, ok", "Tr0ub4dor&3"),
        ('my password is "§"', "swordfish"),
        ("I changed the password to §", "Winter2024!"),
        ("my API key is §", HEX),
        (f"{BEGIN}\n§\n{END}\nthanks", f"{LINE}\n{LINE}\nAb3="),
        (f'"{BEGIN}§{END}"', f"\\n{LINE}\\n{LINE}\\n"),
        (f"{BEGIN}\r\n§\r\n\r\n为什么报错", f"{LINE}\r\n{LINE}\r\nAb3"),
        (f"{BEGIN}\n§\nwhy does this fail?", LINE),
        (f"the tail was:\n§\n{END}", f"{LINE}\n{LINE}\nAb3="),
    ],
)
def test_only_the_value_of_a_labelled_secret_goes(frame, secret):
    assert redact(frame.replace("§", secret)) == frame.replace("§", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        f"fixed in {HEX}1a2b3c4d, see also 9fceb02",
        f"session {UUID}, key: {UUID}",
        "at 1709251200000, 1709251200000000 and 1709251200000000000",
        "order 4111111111111112, ratio 0.4111111111111111, id 110105194912310021",
        "token = get_token()",
        "docker run --name mongo -p 27017:27017 -d mongo:7",
        "docker run --name mysql -p3306:3306 mysql:8",
        "first pass: O(n^2), second pass: 200ms, tests pass: 12/12",
        "password VARCHAR(64) NOT NULL\n| password | varchar(64) |",
        '"forgotPassword": "Forgot it?", "confirmPassword": "Confirm"',
        'fields = ["password", "password2", "token", "created_at"]',
        "password:\n  type: string",
        "重置密码 v2.3.1 已上线，密码换成 passkey。",
        "We moved the password to 1Password",
        "订单号 4532015112830366 重复了, orderId=4532015112830366",
        "password = request.form['password']",
        "const password = req.body.password;",
        'api_key = os.environ["OPENAI_API_KEY"]',
        "connect(user=user, password=password)",
        "connect(password=db_pw, host=h)",
        "self.password = hashed",
        "password: string;",
        "    password: str\n",
        "password: Optional[str] = None",
        "if password == other:",
        "PASSWORD=${DB_PASSWORD}",
        "password: {{ vault_password }}",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "API_KEY=<your key>",
        "API_KEY=your-api-key-here",
        "OPENAI_API_KEY=sk-" + "x" * 32,
        "password=********",
        "PASSWORD=\nUSER=amy",
        "api(token=token).whoami(); def sign(private_key: Ed25519PrivateKey): pass strict=True",
        "PWD=/home/amy/shop",
        "max_tokens=4096, token_count: 123456789, token: 128000",
        "pad_token='<pad>'",
        "private_key: ~/.ssh/id_ed25519",
        '"password": "请输入密码", "password": "Password is required"',
        "postgres://user:password@localhost/db and postgres://user:${PW}@db",
        "http://localhost:3000/@scope/pkg and https://x.example:8443/?to=a@b.example",
        "ssh://git@host.example:22/a.git",
        "mysql -u root -p shop, mysql -P3306, docker run -p 8080:80, mkdir -p a/b",
        "docker login --password-stdin",
        "use the --password flag",
        "task-management-system-overview, sk-learn-compatible-estimator, npm_config_registry_mirror_url",
        "ms-marco-MiniLM-L-6-v2, ms-vscode-remote.remote-containers, hf_hub_download_with_retry",
        "Bearer authentication is required; Authorization: Bearer YOUR_ACCESS_TOKEN",
        "The password is wrong. The password is stored in Vault. The secret is well-known.",
        "The token is valid for 3600 seconds; the key is user_id",
        "tests pass: 1024, fail: 0",
        "--- PASS: TestLogin (0.00s)",
        "Forgot password: click the link",
        "密码是用 bcrypt 加密的，密码是 SHA256 哈希，密码为8位以上，密码是 8-20 位，密码用 argon2id",
        "密码是多少？token 有效期 7 天，密钥是 RSA2048",
        f"A key starts with {BEGIN} and ends with {END}.",
    ],
)
def test_ordinary_text_and_code_are_untouched(text):
    assert redact(text) == text


FRAGMENTS = [
    *SHAPES,
    BEGIN,
    END,
    LINE,
    "password",
    "token",
    "密码",
    "是",
    "://",
    "Bearer ",
    "mysql -p",
    "hunter2",
    "--",
]
FRAGMENTS += [*" \n=:@\"'/,(-", "[redacted]", "Cookie: ", "a", " is "]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


@settings(derandomize=True, deadline=None)
@given(st.text(), st.sampled_from(SHAPES), st.text())
def test_no_surroundings_save_a_key(before, secret, after):
    assert secret not in redact(f"{before}，{secret}，{after}")
