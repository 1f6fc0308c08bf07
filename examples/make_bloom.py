"""Write bloom.csv: a made-up record of the day on which a town's cherry trees bloomed, for 200 years."""

import csv
from pathlib import Path

import numpy as np

YEARS = np.arange(1825, 2025)

rng = np.random.default_rng(2027)
warming = 1.5 * np.clip((YEARS - 1950) / 75, 0, None)  # °C
february_weather = rng.normal(0, 1.3, len(YEARS))
february_temp = 3 + warming + february_weather
march_temp = 6.5 + warming + 0.4 * february_weather + rng.normal(0, 1.1, len(YEARS))
# Trees and observers change about once in twelve years, and no column records that.
era = np.cumsum(rng.random(len(YEARS)) < 1 / 12)
era_shift = rng.normal(0, 2.2, era[-1] + 1)[era]
bloom_day = 128 - 1.0 * february_temp - 3.2 * march_temp + era_shift + rng.normal(0, 1.5, len(YEARS))

with Path(__file__).with_name("bloom.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["year", "february_temp", "march_temp", "bloom_day"])
    for year, february, march, day in zip(YEARS, february_temp, march_temp, bloom_day, strict=True):
        writer.writerow([year, f"{february:.1f}", f"{march:.1f}", round(day)])
