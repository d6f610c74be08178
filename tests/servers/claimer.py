"""A process that takes jobs as a worker does. It prints each one's id, and may hang on the first."""

import sys
from contextlib import closing

from storage.catalog import Catalog

if __name__ == "__main__":
    with closing(Catalog(sys.argv[1])) as catalog:
        print("ready", flush=True)
        order = input()
        while True:
            with catalog.contents.claim("queued") as job:
                if job is None:
                    break
                catalog.contents.advance(job.content_id, job.status, "reading")
                print(job.content_id, flush=True)
                if order == "hang":
                    input()
                catalog.contents.advance(job.content_id, "reading", "ready")
