"""Real chains: of emcee itself, and of a Pastas model."""

import numpy as np
import pastas as ps
import pytest
from pastas_models import solved
from posteriors import COVARIANCE, X

from pytest_coverage_calib import CalibError, White, fit_pastas, run_study

emcee = pytest.importorskip("emcee")


def sampled_line(steps, burn):
    def body(calib, synthetic):
        truth = calib.rng.standard_normal(2)
        y = X @ truth + calib.rng.standard_normal(len(X))
        sampler = emcee.EnsembleSampler(
            16, 2, lambda p: -0.5 * (((y - p @ X.T) ** 2).sum(axis=1) + (p**2).sum(axis=1)), vectorize=True
        )
        sampler.run_mcmc(COVARIANCE @ X.T @ y + 1e-3 * calib.rng.standard_normal((16, 2)), steps)
        calib.record(sampler, dict(zip("ab", truth, strict=True)), burn=burn)
        calib.record_derived(
            sampler, {"sum": lambda p: p["a"] + p["b"]}, dict(zip("ab", truth, strict=True)), burn=burn
        )

    return body


def test_a_sampler_gives_the_exact_posterior_and_repeats():
    first, again = (run_study(sampled_line(600, 150), runs=2).replicates for _ in range(2))
    assert first.equals(again)
    exact = np.sqrt([*COVARIANCE.diagonal(), COVARIANCE.sum()])
    assert first.stderr.to_numpy() == pytest.approx(np.tile(exact, 2), rel=0.15)


def test_a_short_chain_is_named_as_the_cause():
    study = run_study(sampled_line(15, 5))
    assert study.verdict == "fail"
    assert "too short for their quantiles: 10 steps after the burn-in" in " ".join(repr(study).split())


@pytest.mark.parametrize(("burn", "message"), [(None, "whose burn-in only you can choose"), (15, "from 0 to 13")])
def test_the_burn_in_must_be_given_and_leave_something(burn, message):
    with pytest.raises(CalibError, match=message):
        run_study(sampled_line(15, burn))


@pytest.fixture(scope="module")
def model():
    model = solved("Exponential", White(0.05))
    options = {"nwalkers": 8, "progress_bar": False}
    is_old = ps.__version__.startswith("1.")
    solver = ps.EmceeSolve(**options) if is_old else ps.solver.Emcee(model, nsteps=12, **options)
    for name, value in model.parameters.optimal[["s_A", "s_a", "constant_d"]].items():
        model.set_parameter(name, initial=value, pmin=0.9 * value, pmax=1.1 * value, dist="uniform")
    model.solve(report=False, **({"solver": solver, "steps": 12} if is_old else {}))
    return model


@pytest.mark.pastas
@pytest.mark.parametrize("truth", ["optimum", "prior"])
def test_a_sampled_pastas_model_has_a_twin(model, truth):
    sampler, seen = model.solver.sampler, []

    def body(calib, synthetic):
        data = synthetic.like(model, burn=4, truth=truth)
        calib.record(fit := fit_pastas(data), data.truth)
        calib.record_derived(fit, ["t95"], data.truth)
        values = model.parameters.optimal.to_dict() | data.truth
        simulated = model.simulate(np.array([values[name] for name in model.parameters.index]))
        assert data.clean.to_numpy() == pytest.approx(simulated[data.clean.index].to_numpy())
        seen.append(fit.solver.sampler.get_chain(discard=4)[:, :, 0])

    study = run_study(body, runs=2, joint=True)
    rows = study.replicates.query("parameter == 's_A'")
    assert rows.low.tolist() == pytest.approx([np.quantile(chain, 0.025) for chain in seen])
    assert rows.truth.nunique() == (2 if truth == "prior" else 1)
    assert (study.summary.verdict == "not judged").sum() == 1, "the variance is nuisance"
    assert (seen[0].shape, model.solver.sampler, sampler.iteration) == ((8, 8), sampler, 12)


@pytest.mark.pastas
def test_a_twin_needs_the_burn_in(draws, model):
    with pytest.raises(CalibError, match=r"synthetic.like\(model, burn="):
        draws.like(model)
