"""Limits on input, set above what people really bring.

docs/limits.md is made from this file by `python -m tests.input.test_limits`. A comment is a heading there, a name's
last word is its unit, and its text says what is limited and then what happens past the limit.
"""

_MIB = 1 << 20

# Requests

REQUEST_BYTES = 64 * _MIB
"""A request. Refused with 413."""
MESSAGES_PER_CALL = 10_000
"""Messages, events or records in one request. Refused."""
MESSAGE_CHARS = 1_000_000
"""A message or a search query. A message keeps that many from its two ends; a query is refused."""
NAME_CHARS = 512
"""A name, key, id or title. Refused, except that a conversation's title from a host is cut."""
PATH_CHARS = 4_096
"""A path. Refused, as is one that the file system finds too long."""
LABELS = 32
"""Tags, topics, kinds or a topic's aliases in one request. Refused."""
KEYWORDS = 32
"""Keywords in a search of sessions. Refused."""
TIME_CHARS = 100
"""A time or a duration. Refused."""
YEARS = range(1000, 9000)
"""The year of a time. Refused, except that an expiry in 9999 means never."""
HITS = 1_000
"""Hits, or entries of a list, in one reply. Refused."""
AGENT_HITS = 20
"""Hits for an agent. It gets the best."""
DEADLINE_MS = 60_000
"""The deadline of a recall. Refused."""

# Memories

FACT_CHARS = 8_000
"""A fact, a quote or a task's note. Refused; with a title, a longer text is stored as a document."""
RULE_CHARS = 200
"""A rule. Refused; an imported one becomes a fact."""
RULES = 12
"""Rules in force, user-wide ones included. Another must replace one."""
PLAYBOOK_CHARS = 600
"""The text of the rules in force. Another must replace one."""
PROPOSED_RULES = 50
"""Proposed rules that wait for review. Refused."""
TASK_CHARS = 500
"""A task. Refused."""
TOPIC_NAME_CHARS = 60
"""A topic's name or alias. Refused."""
TOPIC_DESCRIPTION_CHARS = 500
"""A topic's description. Refused."""
ENTITY_NAME_CHARS = 160
"""An entity's name. Refused."""
MISSION_CHARS = 1_000
"""What extraction is told to look for. Refused."""
PAGES = 200
"""Pages added to a project. Refused."""
PAGE_CHARS = 100_000
"""A page that you write. Refused."""
PAGE_NAME_CHARS = 80
"""A page's name. Refused."""
PAGE_QUESTION_CHARS = 2_000
"""A page's question. Refused."""
PAGE_SCHEMA_CHARS = 8_000
"""A page's JSON Schema. Refused."""

# How much of a long text is analysed

PROMPT_EDGE_CHARS = 10_000
"""Each end of a prompt, for recall. The middle is not searched for."""
DATED_EDGE_CHARS = 4_000
"""Each end of a text, for dates. Those in the middle are not read."""
SPOTTED_CHARS = 20_000
"""The start of a text, for entities. Later names are not noticed."""
SPOTTED_NAMES = 20
"""Entities from one text. Later names are not noticed."""
EXTRACTED_CHARS = 4_000
"""A user's message, for extraction. The model is shown its two ends."""

# Documents and notes

DOCUMENT_BYTES = 50 * _MIB
"""A document's or an attachment's file. Its text is not read."""
DOCUMENT_CHARS = 500_000
"""A document's text. The rest of a file is left out, with a note; a text in a request is refused."""
FOLDER_DOCUMENTS = 20_000
"""Files in one `import files`. Refused."""
PDF_SECONDS = 60
"""Reading a PDF. The pages read by then are kept, with a note."""
PDF_STREAM_BYTES = 16 * _MIB
"""One page or font of a PDF, unpacked. The pages before it are kept, with a note."""
PDF_MEMORY_BYTES = 400 * _MIB
"""Memory for reading a PDF. The pages read by then are kept, with a note."""
NOTES_FILES = 40
"""Files of notes. The rest are not shown, and a line says so."""
NOTES_FILE_BYTES = 2 * _MIB
"""One file of notes. It is not shown, and a line says so."""
NOTES_CHARS = 12_000
"""All notes in the brief. The middle is left out, and a line says so."""

# Imports and other files

LINE_BYTES = 64 * _MIB
"""A line in a host's archive. The file is reported and skipped."""
EXPANSION = 100
"""How many times its size a DSH archive unpacks to, beyond one longest line. The file is reported and skipped."""
DAMAGED_FRAMES = 100
"""Damaged places in a DSH archive. The rest is left unread, and the file is reported."""
EXPORT_DEPTH = 50
"""Levels of nesting in a JSON export. Refused."""
COGNITION_FILE_BYTES = 512 * _MIB
"""A file of cognition-engine. Refused."""
DAMAGED_RECORDS = 200
"""Damaged places in such a file. The rest is left unread, and the file is reported."""
RECORD_CHARS = 4_000_000
"""One record of another memory system. It is reported and left out."""
PEER_REPLY_BYTES = 256 * _MIB
"""One reply of another memory system's server. Refused."""
MODEL_REPLY_BYTES = 8 * _MIB
"""One reply of a language model. The call fails."""
CONFIG_BYTES = 4 * _MIB
"""`config.toml`, or another memory system's settings file. Refused."""
CERTIFICATE_BYTES = 4 * _MIB
"""The certificates given to `remora login`. The rest are not read."""

# Repositories

COMMITS = 50_000
"""Commits. The newest are read."""
COMMIT_MESSAGE_CHARS = 20_000
"""A commit's message. The rest is left out."""
COMMIT_FILES = 200
"""File names of a commit. The rest are left out."""
DIFFS = 500
"""Commits whose diff is read at a sync. The newest are read."""
DIFF_FILES = 20
"""Files in a commit's diff. The rest are left out."""
DIFF_CHARS = 4_000
"""A commit's diff. The rest is left out."""
REPOSITORY_DOCS = 1_000
"""A repository's docs. Those nearest the top are read."""
REPOSITORY_DOCS_CHARS = 5_000_000
"""The text of all its docs. Those nearest the top are read."""
REPOSITORY_FILE_BYTES = 1 * _MIB
"""One doc or manifest. It is not read."""
WORKFLOW_LINES = 10_000
"""Steps and lines of a CI workflow, with its aliases followed. The rest are not read."""
SAMPLE_CHARS = 48_000
"""What a model is shown of a repository. The rest is left out."""
ANCHORS = 40
"""Names in code that one memory is anchored to. The rest get no anchor."""
GIT_SECONDS = 120
"""One git command. The sync fails, and says so."""
GIT_OUTPUT_BYTES = 256 * _MIB
"""What one git command prints. The rest is not read."""

# People on a server, and the read lock

PERSON_REQUEST_BYTES = 16 * _MIB
"""A person's request. Refused with 413."""
PERSON_PROJECTS = 10_000
"""A person's projects. Refused with 413."""
TOKEN_REQUESTS_A_MINUTE = 12_000
"""A token's requests in a minute, on each node. Refused with 429 and `Retry-After`."""
TOKEN_BYTES_A_MINUTE = 256 * _MIB
"""What a token sends in a minute, on each node. Refused with 429 and `Retry-After`."""
TOKEN_REQUESTS_AT_ONCE = 8
"""A token's requests at once, on each node. The others wait."""
PASSPHRASE_ATTEMPTS = 5
"""Wrong passphrases in a row. Each further try must wait, twice as long each time."""
