"""The real command, with short leases and one more job, whose effect would show if it were applied twice.

The job sees that its key is not booked, and books it in a later transaction with no check of its own. While the file
`stall` is in the home, it stops between the two and says so with the file `stalled`.
"""

import sys
import time

from sqlalchemy import text

from remora.interfaces.cli.main import main
from remora.jobs import claims
from remora.jobs.queue import job

claims.LEASE_SECONDS = 2.0


@job("ledger", ready=lambda app: "worker" in sys.argv)
def book(app, key):
    with app.db.read() as connection:
        booked = connection.scalar(text("SELECT count(*) FROM ledger WHERE key = :key"), {"key": key})
    if not booked:
        while (app.home.root / "stall").exists():
            (app.home.root / "stalled").touch()
            time.sleep(0.05)
        with app.db.write() as connection:
            connection.execute(text("INSERT INTO ledger VALUES (:key, :by)"), {"key": key, "by": app.home.root.name})


if __name__ == "__main__":
    sys.exit(main())
