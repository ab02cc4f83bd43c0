import base64
import logging
import traceback

import pytest
from apprise.plugins.slack import NotifySlack
from click.testing import CliRunner

import sqlkpi
from sqlkpi.cli.main import cli
from sqlkpi.jobs.secrets import Secrets
from sqlkpi.jobs.sending import Message, Target
from tests.jobs.servers import PASSWORD, mail_server, web_server
from tests.jobs.shop import RATES, day

TOKEN = "T0kEnT0kEn9z"
MARKUP = "<b>x</b> [a](http://shop.test) <!channel> @everyone\r\nBcc: spy@shop.test"


@pytest.fixture
def mail(monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", PASSWORD)
    with mail_server() as box:
        yield box


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with web_server() as server:
        monkeypatch.setenv("HOOK", f"json://{server.host}/hooks/{TOKEN}")
        yield server


def test_a_period_goes_out_once_and_data_stays_text(shop, mail, web):
    shop.fill(range(7), rates=RATES | {MARKUP: 0.5}).fill(range(7, 14), rates=RATES | {MARKUP: 0.1})
    shop.configure(f'[notify]\nurls = ["{mail.url}", "${{HOOK}}"]\n[[alert]]\nstale_days = 2')
    assert len(shop.run(14).delivered) == 2
    [letter], [post] = mail.messages, web.posts
    [attached] = letter.iter_attachments()
    assert attached.get_payload(decode=True) == shop.report_path.read_bytes()
    assert base64.b64decode(post["attachments"][0]["base64"]) == shop.report_path.read_bytes()
    assert letter["Subject"] == post["title"]
    assert ("2026-03-09 to 2026-03-15" in post["title"], letter["Bcc"]) == (True, None)
    assert letter.get_body(["html"]) is None
    for body in (letter.get_body(["plain"]).get_content(), post["message"]):
        assert "New: device = <b>x</b>" in body
        assert ("\nBcc" in body, "@everyone" in body) == (False, False)
    assert shop.run(15).delivered == ()
    # An alert is news, even of a period that has gone out.
    assert (len(shop.run(16).delivered), shop.run(17).delivered) == (2, ())
    assert web.posts[1]["message"].startswith("Alert: No data has arrived for 2 days")


def test_a_failed_delivery_fails_the_run_and_is_made_up_for(shop, mail, web, caplog):
    caplog.set_level(logging.DEBUG, "apprise")
    caplog.set_level(logging.DEBUG, "urllib3")
    shop.configure(f'[notify]\nurls = ["${{HOOK}}", "{mail.url}"]')
    web.status = 503
    failed = CliRunner().invoke(cli, ["run", str(shop.config), "--as-of", str(day(14))])
    assert (failed.exit_code, len(mail.messages)) == (1, 1)
    assert "Could not deliver to address 1" in failed.stderr
    assert "503" in failed.stderr
    web.status = 200
    shop.fill(range(14, 21)).run(21)
    assert [post["title"][-10:] for post in web.posts] == ["2026-03-15", "2026-03-22"]
    assert [len(post["attachments"]) for post in web.posts] == [0, 1]
    assert len(mail.messages) == 2
    assert shop.query("SELECT status FROM _sqlkpi_runs ORDER BY started_at") == [
        ("failed",),
        ("ok",),
    ]
    stored = [shop.query(f"FROM {name}") for (name,) in shop.query("SHOW TABLES")]
    written = f"{failed.output} {caplog.text} {stored} {shop.report()}"
    assert "/hooks/${HOOK}" in caplog.text
    assert (TOKEN in written, "w0rd" in written) == (False, False)


def test_only_alerts_go_out_when_asked(shop, web):
    shop.configure(
        '[notify]\nurls = "${HOOK}"\nwhen = "alert"\nattach = false\n[[alert]]\nstale_days = 2'
    )
    assert shop.run(14).delivered == ()
    shop.run(20)
    assert [(post["type"], post["attachments"]) for post in web.posts] == [("warning", [])]


def test_a_wrong_password_is_not_repeated(mail, monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", "wrong-w0rd")
    with pytest.raises(sqlkpi.Error, match="Could not deliver to address 1") as refused:
        Target(mail.url, 1, Secrets()).send(Message("title", "body"))
    assert "w0rd" not in str(refused.value)


@pytest.mark.parametrize("line", ['[notify]\nurls = "${SECRET}"', '[kpis.b]\nkpi = "${SECRET}"'])
def test_a_traceback_holds_no_secret(shop, monkeypatch, line):
    monkeypatch.setenv("SECRET", f"nowhere://{TOKEN}")
    shop.configure(line)
    with pytest.raises(sqlkpi.UsageError) as refused:
        shop.run(14)
    assert TOKEN not in "".join(traceback.format_exception(refused.value))


def test_slack_and_markdown_services_get_escaped_text(web, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{web.host}")
    slack = Target("slack://T1AAAAAAA/B1BBBBBBB/Cccccccccccccccccccccccc", 1, Secrets())
    assert slack._sender[0].webhook_url == f"http://{web.host}"
    slack.send(Message("title", MARKUP))
    Target("${HOOK}?format=markdown", 2, Secrets()).send(Message("title", MARKUP))
    assert web.posts[0]["mrkdwn"] is False
    assert "&lt;!channel&gt;" in web.posts[0]["attachments"][0]["text"]
    assert r"\[a\]" in web.posts[1]["message"]
