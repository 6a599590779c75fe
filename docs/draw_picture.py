"""Draw the README's picture: python docs/draw_picture.py"""

from pathlib import Path

from matplotlib.transforms import Bbox

from pytest_coverage_calib import AR1, default_weather, fit_pastas, run_study

RAIN = default_weather().rain


def replicate(calib, synthetic):
    data = synthetic.heads(RAIN, A=400, n=1.1, a=100, d=20, noise=AR1(sigma=0.1, rho=0.9), tmin="1990", tmax="1999")
    calib.record(fit_pastas(data, noise_model=False), truth=data.truth)


if __name__ == "__main__":
    figure = run_study(replicate, runs=200).plot()
    figure.draw_without_rendering()
    zips = Bbox.union([axes.get_tightbbox() for axes in figure.axes if axes.get_title("left").startswith("Intervals")])
    figure.set_layout_engine("none")
    inches = zips.transformed(figure.dpi_scale_trans.inverted()).padded(0.04)
    figure.savefig(Path(__file__).with_name("zip-plots.png"), dpi=90, bbox_inches=inches, metadata={"Software": None})
