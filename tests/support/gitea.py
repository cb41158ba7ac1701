"""A real Gitea on loopback, in a folder of its own."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.support.process import free_port

USER = "keeper"
_CONFIG = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@contextmanager
def gitea_server(folder):
    """Its address, and a token."""
    port = free_port()
    (folder / "app.ini").write_text(_CONFIG.format(port=port))
    command = ["gitea", "--work-path", str(folder), "--config", str(folder / "app.ini")]
    environment = os.environ | {"HOME": str(folder)}

    def run(words):
        done = subprocess.run([*command, *words.split()], env=environment, capture_output=True)
        assert done.returncode == 0, done
        return done.stdout.decode()

    run("migrate")
    run(
        f"admin user create --username {USER} --email {USER}@example.com --random-password "
        "--must-change-password=false"
    )
    scopes = "write:repository,write:user"
    token = run(f"admin user generate-access-token -u {USER} --scopes {scopes} --raw").split()[-1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*command, "web"], env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(httpx.HTTPError):
                    if server.poll() is not None or httpx.get(f"{url}/api/healthz").is_success:
                        break
                time.sleep(0.1)
            yield url, token
        finally:
            server.kill()
