"""Real git repositories."""

import os
import subprocess
import time
from pathlib import Path


class Repo:
    def __init__(self, top, clone=None, *options):
        self.top = Path(top)
        self.top.mkdir(parents=True, exist_ok=True)
        if clone:
            self.git("clone", *options, clone.top.as_uri(), ".")
        elif not (self.top / ".git").exists():
            self.git("init", "--initial-branch=main")

    def git(self, *arguments, stdin=None, **variables):
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **variables}
        who = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
        done = subprocess.run(
            ["git", *who, *map(str, arguments)],
            cwd=self.top,
            input=stdin,
            env=os.environ | isolated,
            capture_output=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().strip()

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            file = self.top / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, message, files=None, date=None):
        self.write(files or {})
        self.git("add", "--all")
        dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
        self.git("commit", "--allow-empty", "--allow-empty-message", "--file=-", stdin=message.encode(), **dates)
        return self.git("rev-parse", "HEAD")

    def commit_many(self, commits):
        """Pairs of a message and its files, a minute apart and ending before now, on a main that has no commit yet."""
        commits, stream = list(commits), []

        def data(text):
            return f"data {len(text.encode())}\n{text}\n"

        for number, (message, files) in enumerate(commits, -len(commits)):
            when = int(time.time()) + 60 * number
            stream.append(f"commit refs/heads/main\ncommitter Dev <dev@example.com> {when} +0000\n{data(message)}")
            stream += [f"M 100644 inline {name}\n{data(text)}" for name, text in files.items()]
        self.git("fast-import", "--quiet", stdin="".join(stream).encode())
        self.git("reset", "--hard", "--quiet")
