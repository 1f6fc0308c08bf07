"""Write kelp.csv: a made-up survey of 300 kelp stations, where warm, nutrient-poor water harms the forest."""

import csv
from pathlib import Path

import numpy as np

STATIONS = 300

rng = np.random.default_rng(2027)
temp_anomaly = rng.normal(0.6, 0.9, STATIONS)  # °C above the long-term mean
nitrate = rng.gamma(6.0, 1.5 * np.exp(-0.2 * temp_anomaly))  # µmol/L; warm water carries less
stress = 1.3 * (temp_anomaly - 0.9) - 1.8 * np.log(nitrate / 7.0)
degraded = rng.random(STATIONS) < 1 / (1 + np.exp(-stress))

with Path(__file__).with_name("kelp.csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["temp_anomaly", "nitrate", "status"])
    for warmth, nutrient, harmed in zip(temp_anomaly, nitrate, degraded, strict=True):
        writer.writerow([f"{warmth:.3f}", f"{nutrient:.3f}", "degraded" if harmed else "healthy"])
