"""Writes the samples in this folder: python data/make_samples.py"""

from pathlib import Path

from sqlkpi.jobs.samples import shop_visits, teaching_sample

if __name__ == "__main__":
    folder = Path(__file__).parent
    shop_visits(5_000).to_csv(folder / "visits.csv", index=False, lineterminator="\n")
    teaching_sample().to_csv(folder / "teaching.csv", index=False, lineterminator="\n")
