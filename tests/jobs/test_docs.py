import re
import subprocess
import sys
from pathlib import Path

from tests.jobs.servers import web_server

PAGE = (Path(__file__).parents[2] / "docs" / "scheduled-runs.md").read_text()


def test_the_cron_line_runs_the_configuration_on_the_page(shop):
    config = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
    command = re.search(r"```crontab\n(.*)", PAGE)[1].split(maxsplit=5)[5]
    assert "%" not in command  # cron would read it as a line break
    folder = shop.folder
    (folder / "data").rename(folder / "exports")
    (folder / ".venv").symlink_to(Path(sys.executable).parents[1])
    shop.config.write_text(f'{config}\n[notify]\nurls = "${{HOOK}}"')
    with web_server() as web:
        (folder / "secrets.env").write_text(f"export HOOK='json://{web.host}'")
        shell = ["/bin/sh", "-c", command.replace("/srv/kpi", str(folder))]
        done = subprocess.run(shell, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("sqlkpi run: status 3\n", "")
    assert "Alert: No data has arrived" in (folder / "run.log").read_text()
    attached = [post["attachments"][0]["filename"] for post in web.posts]
    assert attached == ["kpi-2026-03-09.html", "volume-2026-03-09.html"]
