"""Cox models, and all that is derived from a fit, against statsmodels on the pooled data."""

import html
import io
import pickle
import re
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import weft
from cohort import COHORT, ODD_COLUMN, ODD_LEVELS
from scipy import special, stats
from support import ROOT

NAMES = ["x", "g[v]", "stage[II]", "stage[III]", "x:g[v]"]
NEW = pd.DataFrame({"x": [2, 8, None], "g": ["u", "v", "v"], "stage": "II", "ill": [False, True, True]}, index=[*"abc"])


def design(data):
    is_v = data["g"] == "v"
    columns = [data["x"], is_v, data["stage"] == "II", data["stage"] == "III", data["x"] * is_v]
    return np.column_stack(columns).astype(float)


@pytest.fixture(scope="module")
def cox(consortium):
    return consortium.coxph("Surv(time, died) ~ x * g + stage + strata(ill)", progress=False)


@pytest.fixture(scope="module")
def pooled():
    return sm.PHReg(COHORT["time"], design(COHORT), COHORT["died"], strata=COHORT["ill"].to_numpy()).fit()


@pytest.fixture(scope="module")
def logistic(consortium):
    return consortium.glm("I(y > 2) ~ g * x + I(k^2)", "logistic", progress=False)


@pytest.fixture(scope="module")
def odd(consortium):
    return consortium.glm(f"Surv(time, died) ~ `{ODD_COLUMN}` * k", "cox", progress=False)


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("Agg")
    module = pytest.importorskip("matplotlib.pyplot")
    yield module
    module.close("all")


def assert_agrees(fit, pooled):
    """Within half a standard error, and three times the noise. The sampling error is itself estimated under noise."""
    noise = fit.summary()["noise_se"].to_numpy()
    np.testing.assert_array_less(abs(fit.params.to_numpy() - pooled.params), 0.5 * pooled.bse + 3 * noise)
    np.testing.assert_allclose(np.sqrt(fit.bse**2 - noise**2), pooled.bse, rtol=0.4)


def assert_is_combination(frame, weights, fit, alpha=0.05):
    weights = np.atleast_2d(weights)
    estimates, errors = weights @ fit.params, np.sqrt(np.diag(weights @ fit.cov_params().to_numpy() @ weights.T))
    margins = stats.norm.isf(alpha / 2) * errors
    np.testing.assert_allclose(frame[["estimate", "se", "high"]].T, [estimates, errors, estimates + margins], rtol=1e-6)


def wald(fit, names):
    return fit.params[names] @ np.linalg.solve(fit.cov_params().loc[names, names], fit.params[names])


def test_a_cox_model_agrees_with_the_partial_likelihood(cox, pooled):
    assert list(cox.params.index) == NAMES
    assert_agrees(cox, pooled)
    assert abs(cox.nobs - len(COHORT)) < 10 and abs(cox.events - COHORT["died"].sum()) < 10


def test_delayed_entry_a_spline_an_offset_and_filters(consortium):
    formula = "Surv(entry, time, died) ~ ns(x, knots = 5) + relevel(g, ref = 'v') + offset(years)"
    where = [{"any": [{"column": "smokes", "missing": True}, {"not": {"column": "k", "below": 3}}]}, "x > 0.5"]
    fit = consortium.glm(formula, where=where, progress=False)
    kept = COHORT[(COHORT["smokes"].isna() | (COHORT["k"] >= 3)) & (COHORT["x"] > 0.5)].query("time > entry")
    assert fit.family == "cox" and abs(fit.n - len(kept)) < 10

    def basis(x):
        """Another basis of the natural splines with the knots 0, 5 and 10."""
        return [x, x**3 / 10 - np.maximum(x - 5, 0) ** 3 / 5]

    columns = np.column_stack([*basis(kept["x"]), kept["g"] == "u"])
    arguments = {"entry": kept["entry"].to_numpy(), "offset": kept["years"].to_numpy()}
    pooled = sm.PHReg(kept["time"], columns, kept["died"], **arguments).fit()
    ours = pd.concat([fit.effects("x", at={"x": [2, 5, 9]}), fit.compare({"g": "u"}, {"g": "v"})])
    weights = np.array([[*np.subtract(basis(5), basis(2)), 0], [*np.subtract(basis(9), basis(2)), 0], [0, 0, 1]])
    errors = np.sqrt(np.diag(weights @ pooled.cov_params() @ weights.T))
    assert list(ours.index) == ["x=5 vs 2", "x=9 vs 2", "g=u vs g=v"]
    np.testing.assert_array_less(abs(ours["estimate"] - weights @ pooled.params), 0.5 * errors)


def test_a_condition_as_the_outcome_and_brooms_columns(logistic):
    is_v = COHORT["g"] == "v"
    columns = sm.add_constant(np.column_stack([is_v, COHORT["x"], COHORT["k"] ** 2, is_v * COHORT["x"]]))
    pooled = sm.GLM((COHORT["y"] > 2).to_numpy(float), columns, sm.families.Binomial()).fit()
    assert_agrees(logistic, pooled)

    tidy, odds = logistic.tidy(alpha=0.2), logistic.tidy(exponentiate=True, alpha=0.2)
    assert list(tidy) == ["term", "estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high"]
    assert tidy["term"].tolist() == ["(Intercept)", "g[v]", "x", "I(k^2)", "g[v]:x"]
    np.testing.assert_allclose(tidy["p.value"], 2 * stats.norm.sf(abs(tidy["statistic"])), rtol=1e-5)
    np.testing.assert_allclose(tidy[["conf.low", "conf.high"]], logistic.conf_int(0.2))
    ends = ["estimate", "conf.low", "conf.high"]
    np.testing.assert_allclose(odds[ends], np.exp(tidy[ends]))
    pd.testing.assert_frame_equal(odds.drop(columns=ends), tidy.drop(columns=ends))

    ours = logistic.predict(COHORT[:20], "response", interval=True, alpha=0.1)
    theirs = pooled.predict(columns[:20])
    assert (ours["low"] < theirs).all() and (theirs < ours["high"]).all()
    risks = ours["estimate"]
    on_link = special.logit(ours[["estimate", "high"]]).assign(se=ours["se"] / (risks * (1 - risks)))
    assert_is_combination(on_link, columns[:20], logistic, alpha=0.1)
    assert ours["estimate"].tolist() == logistic.predict(COHORT[:20], "response").tolist()


def test_intervals_at_any_level(cox):
    margins = stats.norm.isf(0.035) * cox.bse
    np.testing.assert_allclose(cox.conf_int(alpha=0.07)[[0, 1]].T, [cox.params - margins, cox.params + margins])
    ratios = cox.summary(alpha=0.07)[["hazard_ratio", "ratio_low", "ratio_high"]]
    np.testing.assert_allclose(np.log(ratios).T, [cox.params, cox.params - margins, cox.params + margins])
    np.testing.assert_allclose(cox.pvalues, 2 * stats.norm.sf(abs(cox.params / cox.bse)), rtol=1e-5)
    report = weft.Release(cox.charter, cox.json).frame(level=0.93, test=["x, stage", "g"], statistic=0)
    np.testing.assert_allclose(report.query("term == 'coef'")["low"], cox.params - margins)
    assert report.query("term == 'joint_test'")["df"].tolist() == [3, 1]


def test_a_summary_is_a_frame_that_reads_well(cox):
    summary = cox.summary(alpha=0.1)
    assert list(summary)[:7] == ["estimate", "se", "noise_se", "low", "high", "p", "note"]
    assert type(summary[["se"]]) is type(summary.query("p < 1")) is pd.DataFrame
    for shown in (str(summary), summary._repr_html_(), repr(pickle.loads(pickle.dumps(summary)))):
        assert "Cox regression of time" in shown and "90% intervals" in shown and "Strata: ill" in shown
        assert f"{summary.loc['x', 'hazard_ratio']:.3f}" in shown
    header = repr(cox).splitlines()[-1 - len(NAMES)].split()
    assert header == ["estimate", "se", "noise_se", "p", "hazard_ratio", "ratio_low", "ratio_high"]
    summary["mine"] = "added"
    assert "added" in repr(summary) and "mine" not in cox.summary()


def test_wald_tests(cox, pooled):
    anova = cox.anova()
    assert anova["df"].to_dict() == {"x": 1, "g": 1, "stage": 2, "x:g": 1, "(all)": 5}
    groups = [NAMES[:1], NAMES[1:2], NAMES[2:4], NAMES[4:], NAMES]
    np.testing.assert_allclose(anova["chi2"], [wald(cox, names) for names in groups])
    np.testing.assert_allclose(anova["p"], stats.chi2.sf(anova["chi2"], anova["df"]), rtol=1e-5)
    any_effect = cox.wald_test("g", "x:g[v]")
    assert any_effect.equals(cox.wald_test(["g", "x:g[v]"])) and any_effect["df"].item() == 2
    theirs = pooled.wald_test(np.eye(5)[[1, 4]], scalar=True).statistic
    np.testing.assert_allclose(any_effect["chi2"], theirs, rtol=0.25)


def test_least_squares_has_f_tests(consortium):
    fit = consortium.glm("y ~ stage + x", progress=False)
    pooled = sm.OLS.from_formula("y ~ stage + x", COHORT).fit()
    anova = fit.anova()
    np.testing.assert_allclose(anova.loc["(all)", "F"], pooled.fvalue, rtol=0.1)
    np.testing.assert_allclose(anova["p"], stats.f.sf(anova["F"], anova["df"], fit.df_resid), rtol=1e-4)
    with pytest.raises(weft.BadRequest, match="no ratios"):
        fit.tidy(exponentiate=True)


def test_contrasts_and_subgroup_effects(cox):
    weights = {"stage[III]": np.int64(1), "stage[II]": -1, "x": -2.5e-7}
    contrasts = cox.contrast(weights, "-x + 2*gv", weights, pd.Series({"x": 10}), alpha=0.2)
    assert contrasts.index[0] == "stage[III] - stage[II] - 2.5e-07*x"
    first = [-2.5e-7, 0, -1, 1, 0]
    assert_is_combination(contrasts, [first, [-1, 2, 0, 0, 0], first, [10, 0, 0, 0, 0]], cox, alpha=0.2)
    np.testing.assert_allclose(contrasts["hazard_ratio"], np.exp(contrasts["estimate"]))
    assert_is_combination(cox.compare({"x": 7, "g": "v"}, {"x": 2.5}), [4.5, 0, 0, 0, 4.5], cox)

    assert cox.effects()["g"].tolist() == ["u", "v"]
    assert_is_combination(cox.effects(), [[1, 0, 0, 0, 0], [1, 0, 0, 0, 1]], cox)
    by_x = cox.effects("g", at={"x": np.array([2, 8])})
    assert by_x["x"].tolist() == ["2", "8"] and list(by_x.index) == ["g[v]"] * 2
    assert_is_combination(by_x, [[0, 1, 0, 0, 2], [0, 1, 0, 0, 8]], cox)


def test_proportional_hazards_hold_where_they_were_made_to(cox):
    tests = cox.proportional_hazards_test()
    assert tests["df"].equals(cox.anova()["df"])
    np.testing.assert_allclose(tests["p"], stats.chi2.sf(tests["chi2"], tests["df"]), rtol=1e-5)
    assert tests.loc["(all)", "p"] > 0.01 > cox.anova().loc["(all)", "p"]


def breslow(pooled, row, is_ill, times):
    """The cumulative hazard of a patient with that row of the design matrix."""
    stratum = COHORT[COHORT["ill"] == is_ill]
    risks = np.exp((design(stratum) - row) @ pooled.params)
    deaths = stratum["time"][stratum["died"]].to_numpy()
    jumps = np.array([1 / risks[stratum["time"] >= death].sum() for death in deaths])
    return np.array([jumps[deaths <= time].sum() for time in times])


def test_predicted_survival_agrees_with_breslows(cox, pooled):
    survival = cox.predict(NEW, "survival", times=[1, 3, 99])
    assert list(survival.index) == [*"aaabbbccc"] and survival["time"].tolist() == [1, 3, 99] * 3
    for name, row in zip("ab", design(NEW)):
        ours = survival.loc[name].iloc[:2]
        theirs = np.exp(-breslow(pooled, row, NEW["ill"][name], [1, 3]))
        assert (ours["low"] < theirs).all() and (theirs < ours["high"]).all() and (ours["se"] < 0.1).all()
    assert (
        survival["estimate"].isna().tolist()
        == survival["note"].notna().tolist()
        == [False, False, True] * 2 + [True] * 3
    )
    wide = cox.predict_survival_function(NEW, [1, 3])
    assert wide.loc[3, "a"] == survival["estimate"].iloc[1] and wide.shape == (2, 3)
    assert cox.predict(NEW[:0], "survival").empty and cox.predict_survival_function(NEW[:0]).empty
    assert_is_combination(cox.predict(NEW[:2], interval=True), design(NEW[:2]), cox)


def test_curves_are_frames(consortium, pooled):
    cox = consortium.coxph("Surv(time, died) ~ x * g + stage + strata(ill)", epsilon=99, progress=False)
    baseline, hazard = cox.baseline_survival(), cox.baseline_cumulative_hazard()
    assert list(baseline) == ["ill", "time", "estimate", "se", "low", "high", "note", "advice"]
    assert baseline.query("time == 0")["estimate"].tolist() == [1, 1]
    np.testing.assert_allclose(baseline["estimate"], np.exp(-hazard["estimate"]))
    typical = weft.Release(cox.charter, cox.json).frame().query("term == 'typical'")["estimate"].to_numpy()
    ill = hazard.query("ill == 'true' and 0 < time < 4")
    np.testing.assert_array_less(abs(ill["estimate"] - breslow(pooled, typical, True, ill["time"])), ill["se"])

    assert set(cox.adjusted_survival()["g"]) == {"u", "v"}
    by_stage = (
        cox.adjusted_survival("stage").query("ill == 'true' and time > 0").set_index(["stage", "time"])["estimate"]
    )
    ratios = (np.log(by_stage["II"]) / np.log(by_stage["I"])).dropna()
    np.testing.assert_allclose(ratios, cox.summary().loc["stage[II]", "hazard_ratio"])
    wide, narrow = (cox.adjusted_survival("x", [2, 8.5], alpha=alpha).query("0 < time < 4") for alpha in (0.01, 0.5))
    assert set(wide["x"]) == {"2", "8.5"} and (wide["low"] < narrow["low"]).all()


def test_a_variable_may_have_the_name_of_a_frames_column():
    labelled = weft.frames.with_groups(pd.DataFrame({"time": [1.0]}), [{"time": "late", "time_": "early"}])
    assert labelled.iloc[0].to_dict() == {"time_": "late", "time__": "early", "time": 1.0}


def test_plots(cox, pyplot):
    axes = cox.plot(exponentiate=True, alpha=0.1)
    summary = cox.summary(alpha=0.1)
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "hazard ratio")
    assert [label.get_text() for label in axes.get_yticklabels()] == NAMES
    lines, dots = axes.collections
    np.testing.assert_allclose(np.array(lines.get_segments())[:, :, 0], summary[["ratio_low", "ratio_high"]])
    np.testing.assert_allclose(dots.get_offsets()[:, 0], summary["hazard_ratio"])
    axes.figure.savefig(io.BytesIO())

    axes = cox.plot_survival("x", [2, 8])
    labels = [f"x={x}, ill={ill}" for x in (2, 8) for ill in ("false", "true")]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == labels
    curve = cox.adjusted_survival("x", 8).query("ill == 'true'").dropna(subset="estimate")
    np.testing.assert_allclose(np.interp(curve["time"], *axes.lines[3].get_data()), curve["estimate"])
    band = axes.collections[3].get_paths()[0].vertices[:, 1]
    np.testing.assert_allclose([band.min(), band.max()], [curve["low"].min(), 1])


def test_the_manuals_cox_example_runs_under_this_cohorts_names(consortium, cox, pyplot):
    blocks = re.findall(r"```py\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    (example,) = (block for block in blocks if "coxph" in block)
    names = {"consortium": consortium}
    exec(example.replace("nodes", "x").replace("chemo", "g").replace("centre", "ill"), names)  # noqa: S102
    assert names["fit"].params.equals(cox.params) and len(pyplot.get_fignums()) == 2


def test_a_plot_says_how_to_get_matplotlib(cox, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"weft-mpc\[plot\]"):
        cox.plot()


def test_names_stay_text_in_requests(odd):
    level = f"{ODD_COLUMN}[{ODD_LEVELS[1]}]"
    assert list(odd.params.index) == [level, "k", f"{level}:k"]
    assert odd.wald_test(ODD_COLUMN, f"{level}:k")["df"].item() == 2
    assert_is_combination(odd.contrast({level: -1}), [-1, 0, 0], odd)
    assert_is_combination(
        odd.compare({ODD_COLUMN: ODD_LEVELS[0], "k": 2}, {ODD_COLUMN: ODD_LEVELS[1]}), [-1, 0, -2], odd
    )
    assert odd.effects("k", at={ODD_COLUMN: ODD_LEVELS[::-1]})[ODD_COLUMN].tolist() == ODD_LEVELS[::-1]
    assert set(odd.adjusted_survival(ODD_COLUMN)[ODD_COLUMN]) == set(ODD_LEVELS)
    for name in ("k, k", "k` + `k", "--help"):
        with pytest.raises(weft.BadRequest, match="is no term"):
            odd.wald_test(name)


def test_names_stay_text_on_a_page(odd, pyplot):
    axes = odd.plot_survival()
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [f"{ODD_COLUMN}={one}" for one in ODD_LEVELS]
    # As mathematics, these labels would be errors.
    for drawn in (axes, odd.plot()):
        drawn.figure.savefig(io.BytesIO())
    assert odd.params.index[0] in html.unescape(odd._repr_html_())
    rows = pd.DataFrame({"<i>": ["<u>"], "note": ["<s>"], "advice": ["<q>\u202e"]}, index=["<b>"])
    page = weft.display.footnoted(["<a>"], rows).html()
    assert all(f"<{tag}>" not in page and f"&lt;{tag}&gt;" in page for tag in "iusqba") and "\\u202e" in page


@pytest.mark.parametrize(
    ("why", "call"),
    [
        ("`alpha` is from", lambda fit: fit.summary(alpha=0.95)),
        ("`alpha` is from", lambda fit: fit.conf_int("5%")),
        ("at least one term", lambda fit: fit.wald_test()),
        ("is a string", lambda fit: fit.wald_test(np.eye(2))),
        ("NUL", lambda fit: fit.wald_test("x\0")),
        ("at least one contrast", lambda fit: fit.contrast()),
        ("at least one coefficient", lambda fit: fit.contrast({})),
        ("dict or a Series", lambda fit: fit.contrast([1, 0, 0, 0, 0])),
        ("finite number", lambda fit: fit.contrast({"x": np.nan})),
        ("at least one column", lambda fit: fit.compare({"x": 1}, {})),
        ("outside the bounds", lambda fit: fit.compare({"x": 11}, {"x": 1})),
        ("needs the `variable`", lambda fit: fit.effects(at={"x": 1})),
        ("at least one value", lambda fit: fit.adjusted_survival("x", [])),
        ("needs values", lambda fit: fit.adjusted_survival("x")),
        ("need `by`", lambda fit: fit.adjusted_survival(values=[1])),
        ("`times` need", lambda fit: fit.predict(NEW, times=1)),
        ("`times` are", lambda fit: fit.predict(NEW, "survival", times=[pd.Timedelta(days=1)])),
        ("`times` are", lambda fit: fit.predict(NEW, "survival", times=[])),
        ("named 'ill'", lambda fit: fit.predict(NEW.drop(columns="ill"), "survival")),
    ],
)
def test_a_wrong_request_names_its_cause(cox, why, call):
    with pytest.raises(weft.BadRequest, match=why):
        call(cox)


def test_only_follow_up_has_curves(logistic):
    for call in (logistic.baseline_survival, logistic.plot_survival, logistic.proportional_hazards_test):
        with pytest.raises(weft.BadRequest, match="only"):
            call()
