"""The figures of the paper's Tables I, III and IV for a dataset, and how its scores relate to its lifts."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from regrad.core.arrays import Array
from regrad.core.shares import share
from regrad.dataset.records import Record

SCORE_BANDS = (0.0, 0.4, 0.6, 0.8, 0.9, 1.0)


def dataset_stats(records: Iterable[Record]) -> dict[str, Any]:
    tally: Counter[str] = Counter()
    relations: Counter[str] = Counter()
    categories, models, counts, lifts, antipodal = set(), set(), set(), [], 0.0
    for record in records:
        grasps = record.grasps
        categories |= {label.category for label in record.objects}
        models |= {label.name for label in record.objects}
        counts.add(len(record.objects))
        relations.update(record.relation_counts())
        tally.update(scenes=1, images=len(record.views), grasps=len(grasps), good=int((grasps.antipodal > 0.5).sum()))
        antipodal += float(grasps.antipodal.sum())
        tried, free = grasps.select(grasps.lifted >= 0), record.graph.free(range(1, len(record.objects) + 1))
        lifts.append(
            np.column_stack([tried.antipodal, tried.lifted, tried.disturbed.any(axis=1), np.isin(tried.owners, free)])
        )
    outcomes = np.concatenate(lifts)
    return {
        "table_1": {
            "scenes": tally["scenes"],
            "images": tally["images"],
            "objects_per_image": f"{min(counts)}–{max(counts)}",
            "categories": len(categories),
            "objects": len(models),
            "relations": relations.total(),
            "grasps": tally["grasps"],
        },
        "table_3": {**relations, "total": relations.total()},
        "table_4": {
            "mean_antipodal_score": round(antipodal / max(tally["grasps"], 1), 4),
            "mean_grasps": round(tally["grasps"] / tally["scenes"], 1),
            "mean_grasps_over_0.5": round(tally["good"] / tally["scenes"], 1),
        },
        "lifts": _lift_stats(outcomes),
    }


def _lift_stats(outcomes: Array) -> dict[str, Any]:
    scores, held, disturbed, free = outcomes[:, 0], *(outcomes[:, 1:] > 0).T
    if held.all() or not held.any():
        return {"held": share(held.sum(), len(held))}
    bands = np.digitize(scores, SCORE_BANDS[1:-1])
    return {
        "held": share(held.sum(), len(held)),
        "antipodal_auc": round(
            float(mannwhitneyu(scores[held], scores[~held]).statistic / held.sum() / (~held).sum()), 3
        ),
        **{
            f"held_at_{SCORE_BANDS[k]}–{SCORE_BANDS[k + 1]}": share(held[bands == k].sum(), (bands == k).sum())
            for k in np.unique(bands)
        },
        "moved_others_when_free": share(disturbed[held & free].sum(), (held & free).sum()),
        "moved_others_when_loaded": share(disturbed[held & ~free].sum(), (held & ~free).sum()),
    }
