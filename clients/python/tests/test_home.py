import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import weft
from support import CLINIC, COUNT, INSURER, POOLED, ROOT, count, make_sites


def test_an_encrypted_backup_needs_a_recipients_key(tmp_path):
    keys = [ROOT / "tests/cli/recovery/age" / name for name in ("first.key", "second.key")]
    home, restored = weft.Home(tmp_path / "home"), weft.Home(tmp_path / "restored")
    key = home.init("clinic")
    home.backup(tmp_path / "backup.age", [re.findall(r"age1\w+", file.read_text())[0] for file in keys])
    with pytest.raises(weft.WeftError, match="encrypted"):
        restored.restore(tmp_path / "backup.age")
    restored.restore(tmp_path / "backup.age", identity=keys[1])
    assert restored.status()["key"] == key


def test_an_anchor_stops_a_restored_home_until_it_has_caught_up(fresh, tmp_path):
    charter, homes = fresh
    home, restored = homes["clinic"], weft.Home(tmp_path / "restored")
    folder = tmp_path / "anchor"
    folder.mkdir()
    command = shlex.join(["sh", str(ROOT / "docs/anchor.sh"), str(folder)])
    home.anchor(command)
    home.backup(tmp_path / "backup.db")
    count(charter, homes)
    restored.restore(tmp_path / "backup.db")
    with pytest.raises(weft.WeftError, match="waits for its anchor"):
        restored.resume()
    assert "has caught up" in restored.anchor(command)
    assert "lost nothing" in restored.anchor(catch_up=True)
    assert restored.status()["budget"] == home.status()["budget"]
    shutil.rmtree(folder)
    with pytest.raises(weft.WeftError, match="command failed"):
        restored.anchor(remove=True)
    assert "no anchor" in restored.anchor(remove=True, lost=True)


def test_oversight(fresh, tmp_path):
    charter, homes = fresh
    home = homes["clinic"]
    home.policy("required")
    home.approve(COUNT, dry_run=True)
    with pytest.raises(weft.NotAllowed) as refusal:
        count(charter, homes)
    assert (refusal.value.site, refusal.value.code) == ("clinic", "not_allowed")
    assert "Approved" in home.approve(COUNT)
    home.pause()
    assert home.status()["paused"]
    home.resume()
    release = weft.connect(charter, homes).run(COUNT, progress=False)
    assert "withdrawn" in home.approve(COUNT, revoke=True)
    home.policy("none")
    home.step(json.dumps({"session": "open", "turn": 0, "job": COUNT}).encode())
    assert home.status()["open_sessions"] >= 1
    home.cancel()
    assert home.status()["open_sessions"] == 0

    home.backup(tmp_path / "backup.db")
    restored = weft.Home(tmp_path / "restored")
    restored.restore(tmp_path / "backup.db")
    exported = restored.export(restored.status()["releases"][0]["id"])
    assert exported.content == release.content
    assert exported.frame()["estimate"].item() == len(POOLED)

    log = home.log()
    assert "none is missing" in weft.audit(charter, log)
    del log["entries"][1]
    with pytest.raises(weft.WeftError, match="entry"):
        weft.audit(charter, log)


def test_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, homes = make_sites(Path("--help; $(touch made) 'é'"), names=("clinic", "insurer", "-h"))
    assert homes["-h"].status()["name"] == "-h"
    CLINIC.to_csv("-", index=False)
    assert homes["clinic"].load("-", id="id")["patients"] == len(CLINIC)
    with pytest.raises(weft.BadRequest, match='starts "--help"'):
        homes["clinic"].export("--help")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["-", "--help; $(touch made) 'é'"]


def test_every_documented_code_has_its_class():
    table = (ROOT / "docs/sessions.md").read_text(encoding="utf-8").split("## Errors")[1].split("\n## ")[0]
    codes = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    assert len(codes) >= 14
    for code in codes:
        assert type(weft.errors.from_code(code, "")) is getattr(weft, code.title().replace("_", ""))


def test_a_sealed_site_rotates_approves_a_pending_study_and_is_replayed(fresh, tmp_path):
    charter, homes = fresh
    home, restored = homes["clinic"], weft.Home(tmp_path / "restored")
    command = shlex.join(["cat", str(ROOT / "tests/cli/recovery/age/first.key")])
    home.seal(command)
    with pytest.warns(UserWarning, match="new backup"):
        key = home.rotate()
    charter = charter | {"auditable": True}
    for name, site in homes.items():
        site.adopt(charter)
        site.load({"clinic": CLINIC, "insurer": INSURER}[name], id="id")
    home.policy("required")
    with pytest.raises(weft.NotAllowed):
        count(charter, homes)
    home.approve(pending=home.status()["pending"][0]["id"])
    assert count(charter, homes) == len(POOLED)

    home.disclose(tmp_path / "audit")
    assert weft.replay(charter, tmp_path / "audit")["clinic"]["conduct"] == "unconfirmed"
    homes["insurer"].disclose(tmp_path / "audit")
    assert [site["conduct"] for site in weft.replay(charter, tmp_path / "audit").values()] == ["followed"] * 2

    home.backup(tmp_path / "backup.db")
    restored.restore(tmp_path / "backup.db", key_command=command)
    restored.seal(remove=True)
    assert restored.status()["key"] == key and "sealed" not in restored.status()
