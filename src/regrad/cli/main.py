"""The `regrad` command."""

from regrad.cli import bench, calibrate, compare, dataset, demo, doctor, perceive, replay, teach, train, view
from regrad.cli.running import make_app, run

app = make_app("Fetch a chosen object from a pile without toppling the rest.")
app.command()(perceive.perceive)
app.command()(demo.demo)
app.command()(view.view)
app.command()(replay.replay)
app.command()(calibrate.calibrate)
app.command()(doctor.doctor)
app.command()(teach.teach)
app.command()(train.train)
app.add_typer(bench.app, name="bench")
app.add_typer(compare.app, name="compare")
app.add_typer(dataset.app, name="dataset")


def main() -> None:
    run(app)
