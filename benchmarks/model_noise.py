"""What `train` makes of pure noise, over many draws of the 100-row teaching sample.

python -m benchmarks.model_noise [DRAWS]
"""

import sys
from statistics import mean

import sqlkpi
from sqlkpi.jobs.samples import teaching_sample


def measures(seed: int, no_prune: bool) -> tuple[float, float, float]:
    new = teaching_sample(seed + 1_000_000)
    with sqlkpi.open(teaching_sample(seed), "will_convert") as sample:
        model = sample.train(list(new.columns.drop("will_convert")), no_prune=no_prune)
    on_new = (model.predict(new).df()["prediction"] == new["will_convert"]).mean()
    return model.metrics["train"]["accuracy"], on_new, float(not model.beats_constant)


def main(draws: int) -> None:
    print(f"{'':<10}{'own rows':>10}{'new rows':>10}{'warned':>10}")
    for label, no_prune in (("unpruned", True), ("default", False)):
        columns = zip(*(measures(seed, no_prune) for seed in range(draws)), strict=True)
        print(f"{label:<10}" + "".join(f"{mean(each):10.3f}" for each in columns), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
