"""A study through a real sshd on loopback, behind the forced command that docs/site.md gives."""

import json
import os
import pwd
import re
import shlex
import shutil
import socket
import subprocess

import pytest
import weft
from support import COUNT, POOLED, ROOT, count, loaded_sites

SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin")
pytestmark = pytest.mark.skipif(not SSHD, reason="there is no sshd")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ssh")


@pytest.fixture(scope="module")
def sites(folder):
    return loaded_sites(folder)


@pytest.fixture(scope="module")
def ssh(folder, sites, binary):
    """The command that logs in as the analyst."""
    for key in ("host", "analyst"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    [line] = re.findall(r"^restrict,.*", (ROOT / "docs/site.md").read_text(encoding="utf-8"), re.MULTILINE)
    line = line.replace("/usr/local/bin/weft", shlex.quote(str(binary)))
    line = line.replace("/srv/weft", shlex.quote(str(sites[1]["clinic"].path)))
    (folder / "authorized_keys").write_text(line.replace("ssh-ed25519 AAAA...", (folder / "analyst.pub").read_text()))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    # The server allows terminals, so that only the documented line stands in their way.
    (folder / "sshd_config").write_text(
        f'ListenAddress 127.0.0.1:{port}\nHostKey "{folder}/host"\nAuthorizedKeysFile "{folder}/authorized_keys"\n'
        "PidFile none\nStrictModes no\nAuthenticationMethods publickey\n"
    )
    (folder / "ssh_config").write_text(
        f'HostName 127.0.0.1\nPort {port}\nUser {pwd.getpwuid(os.getuid()).pw_name}\nIdentityFile "{folder}/analyst"\n'
        f'UserKnownHostsFile "{folder}/known_hosts"\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n'
    )
    if os.getuid() == 0 and os.path.isdir("/run"):
        # Debian's sshd needs it when it runs as root, and only its service makes it.
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
    with subprocess.Popen(
        [SSHD, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            said = []
            while not said or "Server listening" not in said[-1]:
                said.append(server.stderr.readline())
                assert said[-1], f"sshd ended: {said}"
            yield ["ssh", "-F", str(folder / "ssh_config"), "clinic"]
        finally:
            server.terminate()


def callers(home, event):
    return [one["entry"].get("caller") for one in home.log()["entries"] if one["entry"]["event"] == event]


def test_both_relays_run_a_study_and_the_log_names_the_caller(ssh, sites, folder, binary):
    charter, homes = sites
    assert count(charter, homes | {"clinic": ssh}) == len(POOLED)

    (folder / "charter.json").write_text(json.dumps(charter))
    (folder / "study.json").write_text(json.dumps(COUNT | {"where": [{"column": "plan", "in": ["free"]}]}))
    options = ["--out", "release.json", f"--site=clinic={shlex.join(ssh)}", "--local=insurer=insurer"]
    subprocess.run([binary, "run", "charter.json", "study.json", *options], cwd=folder, check=True)
    release = weft.verify(charter, folder / "release.json")
    assert release.frame()["estimate"].item() == (POOLED["plan"] == "free").sum()
    assert callers(homes["clinic"], "study") == ["ada", "ada"]


@pytest.mark.parametrize("asked", ["{weft} status --home {home}", "{weft} psi --home {home}", "touch {made}", "sh", ""])
def test_whatever_is_asked_for_the_analyst_gets_step(ssh, sites, folder, binary, asked):
    home = sites[1]["clinic"]
    asked = asked.format(weft=binary, home=home.path, made=folder / "made")
    psi = json.dumps({"session": "s", "turn": 0, "job": {"purpose": "x"}, "input": {"ids": ["1"]}})
    lines = [psi, f"touch {folder / 'made'}"]
    done = subprocess.run([*ssh, *asked.split()], input="\n".join(lines), capture_output=True, text=True, check=True)
    answers = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert answers == [json.loads(home.step(line.encode())) for line in lines]
    assert [answer["error"]["code"] for answer in answers] == ["bad_request"] * 2
    assert not (folder / "made").exists()


def test_there_is_no_terminal(ssh):
    done = subprocess.run([ssh[0], "-tt", *ssh[1:]], input="", capture_output=True, text=True, check=False)
    assert "PTY allocation request failed" in done.stderr
