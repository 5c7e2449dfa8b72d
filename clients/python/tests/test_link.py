import csv
import json

import pytest
import weft
from support import CLINIC, COUNT, INSURER, POOLED, make_sites, seed, spent


def seeded_sites(folder, clinic):
    charter, homes = make_sites(folder, capacity=200, seeded=True)
    for name, frame in {"clinic": clinic, "insurer": INSURER}.items():
        homes[name].load(frame, id="id")
        seed("epoch", homes[name].path)
    return charter, homes


def test_linking_is_charged_once_and_its_overlap_is_in_every_report(tmp_path):
    charter, homes = seeded_sites(tmp_path, CLINIC)
    with pytest.raises(weft.CharterMismatch):
        weft.connect(charter | {"name": "other"}, homes).link(progress=False)
    consortium = weft.connect(charter, homes)
    homes["clinic"].policy("required")
    with pytest.raises(weft.NotAllowed):
        consortium.link(progress=False)
    homes["clinic"].approve(link=True)
    overlaps = consortium.link(progress=False)
    homes["clinic"].policy("none")
    ((first, second, *numbers),) = overlaps.itertuples(index=False)
    assert (first, second) == ("clinic", "insurer") and abs(numbers[0] - len(POOLED)) <= 3
    assert consortium.link(progress=False).equals(overlaps) and spent(homes) == [5, 5]

    release = consortium.run(COUNT, progress=False)
    assert release.overlaps.equals(overlaps)
    estimate, low, high = (str(int(number)) for number in numbers)
    assert f"clinic and insurer {estimate} ({low} to {high})" in " ".join(release.report("text").split())
    assert f">clinic and insurer</th><td>{estimate} ({low} to {high})<" in release.report("html")
    last = list(csv.reader(release.report("csv").splitlines()))[-1]
    assert last[:8] == ["", "linkage", "overlap", "clinic", "insurer", estimate, low, high]


def test_a_model_may_waive_the_overlap(tmp_path):
    consortium = weft.connect(*seeded_sites(tmp_path, CLINIC[:10]))
    with pytest.raises(weft.NoData):
        consortium.glm("visits ~ plan", progress=False)
    with pytest.warns(match="too few"):
        consortium.glm("visits ~ plan", progress=False, require_overlap=False)


def test_a_suppressed_overlap_is_nan(shared):
    overlap = {"sites": ["clinic", "insurer"], "estimate": None, "low": 0, "high": 9}
    response = json.dumps({"status": "done", "outbox": [], "result": {"overlaps": [overlap]}})
    overlaps = weft.connect(shared[0], dict.fromkeys(shared[1], lambda _: response)).link(progress=False)
    assert overlaps["estimate"].isna().tolist() == [True]


def test_a_site_that_is_left_out_needs_no_connection_and_is_never_called(tmp_path):
    charter, homes = make_sites(tmp_path, names=("clinic", "insurer", "registry"))
    homes["clinic"].load(CLINIC, id="id")
    homes["insurer"].load(INSURER, id="id")
    pair = ["clinic", "insurer"]
    calls = []
    with_registry = weft.connect(charter, homes | {"registry": calls.append})
    without = weft.connect(charter, {name: homes[name] for name in pair})

    assert len(with_registry.link(sites=pair, progress=False)) == 1
    release = without.run(COUNT | {"sites": pair}, progress=False)
    assert release.frame()["estimate"].item() == len(POOLED)
    assert release.report()["population"] == pair
    assert "plan" in with_registry.glm("visits ~ plan", sites=pair, progress=False).summary().index[1]
    with pytest.raises(weft.BadRequest, match="registry"):
        without.run(COUNT, progress=False)
    assert calls == [] and spent(homes) == [205, 205, 0]
