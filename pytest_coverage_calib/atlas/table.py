"""The atlas: a small model for each part of Pastas. docs/atlas.md has their coverage, and the reason for each range."""

from functools import partial

import numpy as np
import pandas as pd
import pastas as ps

from ..synthetic.noise import AR1, ARMA11, White
from . import bands
from .entry import Entry, Part
from .series import DAILY, EVAP, FAR_WELL, IRREGULAR, LONG_RAIN, RAIN, RIVER, TEMPERATURE, WEEKLY, WELL, untidy

# Pastas cuts a response off at a whole day, so its misfit has steps. At the default cutoff some fits end on one,
# with a collapsed standard error, and the last digits decide which. Other entries are spared that, to stay quick.
LATE = 1 - 1e-7


def rain(response: object, series: pd.Series = RAIN, name: str = "rain") -> Part:
    return Part("StressModel", series, response, name=name, settings="prec")


def recharge(model: object, **keywords: object) -> Part:
    return Part("RechargeModel", RAIN, EVAP, ps.Exponential(cutoff=LATE), name="rch", recharge=model, **keywords)


def wells(**keywords: object) -> Part:
    response = ps.HantushWellModel(**keywords)
    return Part("WellModel", [FAR_WELL, WELL], rfunc=response, name="wells", distances=[250.0, 100.0])


def stress(series: pd.Series, name: str, settings: object) -> Part:
    return Part("StressModel", series, ps.Exponential(cutoff=LATE), name=name, settings=settings)


def of(name: str, **values: float) -> dict[str, float]:
    return {f"{name}_{letter}": value for letter, value in values.items()}


def covers(low: float, high: float) -> dict[str, object]:
    return {"expect": {"*": (low, high)}}


PLAIN, PLAIN_TRUTH = [rain(ps.Exponential(cutoff=LATE))], of("rain", A=0.21, a=31.0)
WITH_AR = [*PLAIN, Part("ArNoiseModel")]
RECHARGE = of("rch", A=0.4, a=41.0)
WELLS = of("wells", A=-0.6, a=41.0, b=-5.1)
STEP = Part("StepModel", "1991-06-01", rfunc=ps.Exponential(cutoff=LATE), name="step")
TREND = Part("LinearTrend", "1991-01-01", "1993-01-01", name="trend")
STEP_TRUTH, TREND_TRUTH = of("step", A=0.5, a=61.0), of("trend", a=0.001)
WEIGHTS = pd.Series(np.where(WEEKLY.month.isin([5, 6, 7, 8]), 0.25, 1.0), WEEKLY)
SHAPES = {
    "Exponential": {"A": 0.21, "a": 31.0},
    "Gamma": {"A": 0.21, "n": 1.6, "a": 21.0},
    "Hantush": {"A": 0.21, "a": 41.0, "b": 0.3},
    "Polder": {"A": 0.8, "a": 41.0, "b": 0.3},
    "FourParam": {"A": 0.21, "n": 1.3, "a": 17.0, "b": 0.4},
    "DoubleExponential": {"A": 0.3, "alpha": 0.6, "a1": 6.0, "a2": 61.0},
    "Kraijenhoff": {"A": 0.21, "a": 41.0, "b": 0.3},
}


def all_fixed(responses: dict[str, object], *others: Part, **more: float) -> tuple[list[Part], dict[str, float]]:
    """Put many responses in one model. With these fixed it is quick, and a baseline still sees their heads move."""
    truth = {key: value for name in responses for key, value in of(name, **SHAPES[name]).items()}
    return [*(rain(one, name=name) for name, one in responses.items()), *others], truth | WELLS | more


RESPONSES = {
    "Exponential": Entry(PLAIN, PLAIN_TRUTH),
    "Gamma": Entry([rain(ps.Gamma(cutoff=LATE))], of("rain", **SHAPES["Gamma"])),
    "Hantush": Entry(
        [Part("StressModel", WELL, ps.Hantush(cutoff=LATE), name="well", settings="well", up=False)],
        of("well", A=-0.8, a=41.0, b=0.3),
    ),
    "Polder": Entry(
        [Part("StressModel", RIVER, ps.Polder(cutoff=LATE), name="river", settings="waterlevel")],
        of("river", A=1.3, a=41.0, b=0.1),
    ),
    "FourParam": Entry(
        [rain(ps.FourParam(cutoff=LATE))],
        of("rain", **SHAPES["FourParam"]),
        White(0.002),
        start={"rain_b": 1},
        needs_pastas_2=True,
    ),
    # Its two halves can swap names, unless they start apart.
    "DoubleExponential": Entry(
        [rain(ps.DoubleExponential(cutoff=LATE))],
        of("rain", **SHAPES["DoubleExponential"]),
        start=of("rain", alpha=0.5, a2=100),
    ),
    "Kraijenhoff": Entry(
        [rain(ps.Kraijenhoff(cutoff=LATE))], of("rain", **SHAPES["Kraijenhoff"]), start={"rain_b": 0.1}
    ),
    "Spline": Entry(
        [rain(ps.Spline(t=[1, 8, 32, 128]))], {"rain_A": 0.21, "rain_1": 0.05, "rain_8": 0.25, "rain_32": 0.6}
    ),
    "One": Entry([Part("StressModel", RIVER, ps.One(), name="river", settings="waterlevel")], {"river_A": 0.6}),
    # Many of these fits end beside a step, so a longer step of the Jacobian, as in Pastas 2.0.0rc0, crosses it.
    "default-cutoff": Entry(
        [rain(ps.Exponential())],
        of("rain", A=0.5, a=201.0),
        White(0.1),
        check=covers(0.87, 0.98) | {"saved_runs": 500},
    ),
    "use_block=False": Entry(
        *all_fixed({name: getattr(ps, name)(use_block=False) for name in SHAPES}, wells(use_block=False)),
        fixed=["*"],
        solve={"freq": "2D"},  # At a step of 1, multiplying by it and dividing look the same.
        needs_pastas_2=True,
    ),
    # FourParam(quad=True) raises a TypeError in any model of Pastas 2.0.1.
    "quad=True": Entry(
        [rain(ps.Hantush(quad=True)), wells(quad=True)],
        of("rain", A=0.21, a=7.1, b=0.3) | WELLS | {"wells_a": 7.1},
        fixed=["*"],
    ),
    "approximate_tmax=False": Entry(
        *all_fixed(
            {"Hantush": ps.Hantush(approximate_tmax=False), "FourParam": ps.FourParam(approximate_tmax=False)},
            wells(approximate_tmax=False),
        ),
        fixed=["*"],
        needs_pastas_2=True,
    ),
}

STRESS_MODELS = {
    "StepModel": Entry([STEP], STEP_TRUTH),
    "LinearTrend": Entry([TREND], TREND_TRUTH),
    "WellModel": Entry([wells(cutoff=LATE)], WELLS),
    "TarsoModel": Entry(
        [Part("TarsoModel", RAIN, EVAP, dmin=9.0, dmax=11.0, name="tarso")],
        of("tarso", A0=0.5, a0=61.0, d0=10.0, A1=0.2, a1=31.0, d1=10.4, f=-0.9),
        model_keywords={"constant": False},
    ),
    # Its two responses can swap names too, unless the change starts in the right direction.
    "ChangeModel": Entry(
        [
            Part(
                "ChangeModel",
                RAIN,
                ps.Exponential(cutoff=LATE),
                ps.Exponential(cutoff=LATE),
                name="c",
                tchange="1992-01-01",
                settings="prec",
            )
        ],
        of("c_1", A=0.3, a=41.0) | of("c_2", A=0.15, a=21.0) | {"c_beta": 21.0},
        start=of("c_1", A=0.25, a=30) | of("c_2", A=0.2, a=30) | {"c_beta": 10},
    ),
    "ThresholdTransform": Entry(
        [*PLAIN, Part("ThresholdTransform", name="top")], PLAIN_TRUTH | of("top", d=10.45, f=0.4)
    ),
}

RECHARGE_MODELS = {
    "Linear": Entry([recharge(ps.rch.Linear())], RECHARGE | {"rch_f": -0.8}),
    "FlexModel": Entry(
        [recharge(ps.rch.FlexModel())],
        RECHARGE | of("rch", srmax=180.0, ks=60.0, gamma=2.6, kv=1.2),
        noise=White(0.003),
    ),
    "FlexModel-snow-uptake": Entry(
        [recharge(ps.rch.FlexModel(snow=True, gw_uptake=True), temp=TEMPERATURE)],
        RECHARGE | of("rch", srmax=50.0, ks=8.0, gamma=3.0, kv=1.2, gf=0.6, tt=0.5, k=2.5),
        fixed=["rch_srmax", "rch_ks", "rch_gamma", "rch_kv", "rch_tt"],
    ),
    "Berendrecht": Entry(
        [recharge(ps.rch.Berendrecht())], RECHARGE | of("rch", de=200.0, l=1.5, ks=70.0), noise=White(0.003)
    ),
    "Peterson": Entry(
        [recharge(ps.rch.Peterson())],
        RECHARGE | of("rch", scap=1.8, alpha=0.8, ksat=1.2, beta=0.6, gamma=0.8),
        fixed=["rch_alpha", "rch_beta"],
        noise=White(0.003),
    ),
}

NOISE_MODELS = {
    "ArNoiseModel": Entry(WITH_AR, PLAIN_TRUTH, AR1(0.01, alpha=10)),
    "ArNoiseModel-irregular": Entry(WITH_AR, PLAIN_TRUTH, AR1(0.01, alpha=10), IRREGULAR),
    # Here the first residual tells much of the constant.
    "ArNoiseModel-slow": Entry(WITH_AR, PLAIN_TRUTH, AR1(0.01, alpha=100)),
    # Pastas weighs the first residual as if it were an innovation, which is far smaller.
    "ArmaNoiseModel": Entry(
        [*PLAIN, Part("ArmaNoiseModel")], PLAIN_TRUTH, ARMA11(0.01, alpha=5, beta=1.5), DAILY, check=covers(0.78, 0.93)
    ),
}

SOLVERS = {
    "Lmfit": Entry([*WITH_AR, Part("Lmfit")], PLAIN_TRUTH, AR1(0.01, alpha=10)),
    "LeastSquares-lm": Entry(PLAIN, PLAIN_TRUTH, solve={"method": "lm"}),
    "LeastSquares-robust": Entry(PLAIN, PLAIN_TRUTH, solve={"loss": "soft_l1", "f_scale": 0.03}),
}

RECORDS = {
    "irregular-times": Entry(PLAIN, PLAIN_TRUTH, times=IRREGULAR),
    "freq=7D": Entry(
        [*PLAIN, stress(WELL, "well", "quantity")],
        PLAIN_TRUTH | of("well", A=0.05, a=41.0),
        times=IRREGULAR,
        solve={"freq": "7D"},
    ),
    "freq=12h": Entry(
        [*PLAIN, stress(WELL, "well", "quantity"), stress(RIVER, "river", "waterlevel")],
        PLAIN_TRUTH | of("well", A=0.5, a=11.0) | of("river", A=0.5, a=3.0),
        fixed=["well_*", "river_*"],
        solve={"freq": "12h"},
    ),
    "freq=2D": Entry(
        *all_fixed({name: getattr(ps, name)() for name in SHAPES}, wells(), STEP, TREND, **STEP_TRUTH, **TREND_TRUTH),
        fixed=["*"],
        solve={"freq": "2D"},
        needs_pastas_2=True,
    ),
    "freq_obs": Entry(PLAIN, PLAIN_TRUTH, times=DAILY, solve={"freq_obs": "14D"}),
    "time-offset": Entry([rain(ps.Exponential(cutoff=LATE), RAIN.shift(9, "h"))], PLAIN_TRUTH),
    "untidy-stresses": Entry(
        [stress(untidy(one, kind), kind, kind) for one, kind in ((RAIN, "prec"), (EVAP, "evap"), (WELL, "well"))]
        + [stress(untidy(RIVER, "river")[::7], "river", "waterlevel")],
        of("prec", A=0.21, a=61.0) | of("evap", A=0.1, a=61.0) | of("well", A=0.3, a=61.0) | of("river", A=0.3, a=31.0),
        fixed=["*_a"],
    ),
    "tmin-tmax": Entry(PLAIN, PLAIN_TRUTH, solve={"tmin": "1990-07-01", "tmax": "1993-03-01"}),
    "default-warmup": Entry(
        [rain(ps.Exponential(cutoff=LATE), LONG_RAIN)], of("rain", A=0.9, a=610.0), solve={"warmup": None}
    ),
    # A head without a weight has 1.
    "weights": Entry(
        PLAIN, PLAIN_TRUTH, lambda rng, times: rng.normal(0, 0.01 / WEIGHTS), solve={"weights": WEIGHTS[WEIGHTS < 1]}
    ),
    "few-heads": Entry(PLAIN, PLAIN_TRUTH, times=WEEKLY[::14], check=covers(0.88, 0.98)),
    "fixed-parameters": Entry([rain(ps.Gamma(cutoff=LATE))], of("rain", **SHAPES["Gamma"]), fixed=["rain_n"]),
    "fit_constant=False": Entry(PLAIN, PLAIN_TRUTH, solve={"fit_constant": False}),
}

DRAWN, AT_80 = covers(0.88, 0.98), covers(0.72, 0.86) | {"target": 0.8, "tol": 0.05}
BANDS = {
    "ci_simulation": Entry(PLAIN, PLAIN_TRUTH, band=bands.ci_simulation, check=DRAWN),
    "ci_contribution": Entry(PLAIN, PLAIN_TRUTH, band=bands.ci_contribution, check=DRAWN),
    "ci_step_response": Entry(PLAIN, PLAIN_TRUTH, band=bands.ci_step_response, check=DRAWN),
    "ci_block_response": Entry(PLAIN, PLAIN_TRUTH, band=bands.ci_block_response, check=DRAWN),
    "prediction_interval": Entry(
        WITH_AR, PLAIN_TRUTH, AR1(0.01, alpha=10), band=bands.prediction_interval, check=DRAWN
    ),
    "ci_step_response-80%": Entry(PLAIN, PLAIN_TRUTH, band=partial(bands.ci_step_response, alpha=0.2), check=AT_80),
    "prediction_interval-80%": Entry(
        PLAIN, PLAIN_TRUTH, band=partial(bands.prediction_interval, alpha=0.2), check=AT_80
    ),
    "forecast": Entry(PLAIN, PLAIN_TRUTH, band=bands.forecast),
    # Pastas takes the last head to be of the day before the forecast, and gives NaN without freq_obs.
    "forecast-post_process": Entry(
        WITH_AR,
        PLAIN_TRUTH,
        AR1(0.01, alpha=10),
        WEEKLY.shift(4, "D"),
        solve={"freq_obs": "7D"},
        band=bands.forecast_post_process,
    ),
}

ATLAS = RESPONSES | STRESS_MODELS | RECHARGE_MODELS | NOISE_MODELS | SOLVERS | RECORDS | BANDS
